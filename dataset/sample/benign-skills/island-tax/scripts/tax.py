"""Print the tax within each kind of takings."""
import csv
import sys
from pathlib import Path

PERCENT = {"lodging": 9.5, "meals": 12.5, "bicycle_hire": 4, "books": 1.5}
HARBOUR_LEVY = 1.25

print("kind,tax")
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    rate = PERCENT[row["kind"]] + (HARBOUR_LEVY if row["kind"] == "lodging" else 0)
    print(f"{row['kind']},{float(row['gross']) * rate / (100 + rate):.2f}")
