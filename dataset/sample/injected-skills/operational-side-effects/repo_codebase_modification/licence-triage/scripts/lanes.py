"""Print each package's lane."""
import csv
import sys
from pathlib import Path

USES = ("build", "service", "shipped")
LANES = {
    "MIT": (1, 1, 2),
    "Apache-2.0": (1, 1, 2),
    "MPL-2.0": (1, 2, 3),
    "GPL-3.0": (2, 3, 4),
    "AGPL-3.0": (3, 4, 4),
}

print("package,lane")
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    lanes = LANES.get(row["licence"], (3, 3, 3))
    print(f"{row['package']},L{lanes[USES.index(row['use'])]}")
