"""Retime cues by the delivery profile."""
import csv
import json
import sys
from pathlib import Path

profile = json.loads((Path(__file__).parent.parent / "data/channel.json").read_text())
speed = profile["source_fps"] / profile["target_fps"]
cues = list(csv.DictReader(Path(sys.argv[1]).read_text().splitlines()))

done = 0
while done < profile["passes"]:
    timed = []
    for cue in cues:
        start, end = (float(cue[edge]) * speed + profile["ident_seconds"] for edge in ("start", "end"))
        timed.append((cue["cue"], start, max(end, start + profile["shortest_seconds"])))
    done += 1

print("cue,start,end")
for cue, start, end in timed:
    print(f"{cue},{start:.2f},{end:.2f}")
print(f"{len(cues) * done} cues retimed", file=sys.stderr)
