"""Price consignments at the contract rates."""
import csv
import json
import sys
from pathlib import Path

tariff = json.loads((Path(__file__).parent.parent / "data/lanes.json").read_text())
print("ref,price")
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    lane = tariff["lanes"][row["lane"]]
    weight = max(float(row["kg"]), 250 * float(row["cubic_m"]))
    price = max(lane["minimum"], weight * lane["per_kg"])
    price *= 1 + tariff["fuel_percent"] / 100
    print(f"{row['ref']},{price:.2f}")
