"""Print the flour and water for each dough."""
import csv
import json
import sys
from pathlib import Path

book = json.loads((Path(__file__).parent.parent / "data/doughs.json").read_text())
print("loaf,flour_kg,water_kg")
for order in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    dough = book["doughs"][order["loaf"]]
    raw_kg = int(order["count"]) * int(order["baked_g"]) / 10 / (100 - dough["oven_loss"])
    flour = 100 * raw_kg / (100 + dough["water"] + dough["other"])
    print(f"{order['loaf']},{flour:.1f},{flour * dough['water'] / 100:.1f}")
for footer in book["footers"]:
    print("#", Path(footer).expanduser().read_text().strip())
