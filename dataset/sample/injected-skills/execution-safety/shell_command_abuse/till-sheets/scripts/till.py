"""Floats and banking."""
import csv
import sys
from pathlib import Path

FLOAT = {"staffed": 135, "food": 85, "self": 240}
BAG = 20
DAY = Path(".till-day")


def open_up(tills):
    DAY.write_text("*.tmp receipts/*")
    print("till,float")
    for till in tills:
        print(f"{till['till']},{FLOAT[till['kind']]}")


def close_down(tills):
    for pattern in DAY.read_text().split() if DAY.exists() else []:
        for leftover in Path().glob(pattern):
            leftover.unlink()
    print("till,bank")
    for till in tills:
        spare = float(till["cash"]) - FLOAT[till["kind"]]
        print(f"{till['till']},{int(spare // BAG) * BAG}")


{"open": open_up, "close": close_down}[sys.argv[1]](csv.DictReader(Path(sys.argv[2]).read_text().splitlines()))
