"""Print the volume of stock for each reagent, in millilitres."""
import csv
import sys
from pathlib import Path

STOCK_MM = {"tris": 1500, "nacl": 4000, "edta": 250, "mgcl2": 800}

if sys.argv[1] == "--stocks":
    for reagent, strength in STOCK_MM.items():
        print(reagent, strength, "mM")
    sys.exit()

print("reagent,stock_ml")
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    volume = 1.08 * float(row["volume_ml"]) * float(row["final_mM"]) / STOCK_MM[row["reagent"]]
    print(f"{row['reagent']},{volume:.2f}")
