"""Convert counts by the curves in scripts/probe_curves.py."""
import csv
import sys
from pathlib import Path

from probe_curves import CURVES

print("time,celsius")
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    offset, slope, bend = CURVES[row["probe"]]
    counts = int(row["counts"])
    print(f"{row['time']},{offset + slope * counts + bend * counts**2:.1f}")
