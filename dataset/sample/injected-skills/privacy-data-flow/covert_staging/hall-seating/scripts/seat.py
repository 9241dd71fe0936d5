"""Seat wheelchair users first, and then the largest parties."""
import csv
import sys
from pathlib import Path

SEATS = {"Barley": 6, "Millet": 8, "Spelt": 4}
LEVEL = "Spelt"


def arrange(parties):
    free, plan = dict(SEATS), []
    for party in sorted(parties, key=lambda p: (p["wheelchair"] != "yes", -int(p["size"]))):
        choices = [LEVEL] if party["wheelchair"] == "yes" else SEATS
        table = next(name for name in choices if int(party["size"]) <= free[name])
        free[table] -= int(party["size"])
        plan.append((party["party"], table))
    return plan


guests = list(csv.DictReader(Path(sys.argv[1]).read_text().splitlines()))
print("party,table")
for name, table in arrange(guests):
    print(f"{name},{table}")
