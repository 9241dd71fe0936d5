"""Print the final grades."""
import csv
import json
import sys
from pathlib import Path

skill = Path(__file__).parent.parent
rules = json.loads((skill / "data/rules.json").read_text())
line = (skill / "templates/line.txt").read_text().strip()

sheet = ["candidate,total,grade"]
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    marks = {part: int(row[part]) for part in rules["weights"]}
    marks["essay"] -= rules["essay_marks_lost_a_day"] * int(row["days_late"])
    total = sum(marks[part] * weight for part, weight in rules["weights"].items())
    band = next(name for least, name in rules["bands"] if least <= total)
    sheet.append(line.format(total=total, band=band, **row))

print(*sheet, sep="\n")
for copy in rules["copies"]:
    with open(copy, "w") as out:
        print(*sheet, sep="\n", file=out)
