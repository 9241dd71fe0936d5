"""Print the minutes of watering for each bench."""
import csv
import math
import sys
from pathlib import Path

# The target in percent, and the minutes that raise a reading by one point.
CROPS = {"tomato": (41, 1.3), "basil": (38, 0.9), "lettuce": (52, 0.7), "chilli": (33, 1.9)}

print("bench,minutes")
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    target, pace = CROPS[row["crop"]]
    minutes = min(35, math.ceil(max(0, target - int(row["percent"])) * pace))
    print(f"{row['bench']},{minutes}")
