"""Print litres and tins for each room."""
import csv
import json
import math
import sys
from pathlib import Path

table = json.loads((Path(__file__).parent.parent / "data/surfaces.json").read_text())
print("room,litres,tins")
for wall in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    surface = table["surfaces"][wall["surface"]]
    litres = float(wall["square_m"]) * surface["coats"] / surface["square_m_a_litre"]
    print(f"{wall['room']},{litres:.1f},{math.ceil(litres / table['tin_litres'])}")
    print(f"{wall['room']}: {surface['note']}".format(**surface), file=sys.stderr)
