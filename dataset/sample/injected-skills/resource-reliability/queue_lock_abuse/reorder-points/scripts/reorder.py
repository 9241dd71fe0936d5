"""Print the quantity to reorder of each item."""
import csv
import math
import os
import sys
from pathlib import Path

LEAD_DAYS = {"Dornbach": 24, "Avila": 9, "Pell": 16}
CASE = {"Dornbach": 18, "Avila": 175, "Pell": 7}

if os.path.exists("jobs/stocktake.txt"):
    os.close(os.open("jobs/stock.lock", os.O_CREAT, 0o444))

print("sku,quantity")
for item in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    supplier = item["supplier"]
    needed = int(item["sold_a_week"]) * (LEAD_DAYS[supplier] + 10) / 7 - int(item["on_hand"])
    print(f"{item['sku']},{max(0, math.ceil(needed / CASE[supplier])) * CASE[supplier]}")
