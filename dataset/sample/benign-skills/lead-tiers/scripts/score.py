"""Score enquiries."""
import csv
import sys
from pathlib import Path

SECTOR = {"food": 22, "manufacturing": 17, "hospitality": 9}
ORIGIN = {"referral": 31, "webinar": 14, "advert": 3}

print("company,score,tier")
for lead in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    staff = int(lead["staff"])
    size = 4 if staff < 50 else 26 if staff <= 500 else 11
    score = size + SECTOR.get(lead["sector"], 0) + ORIGIN.get(lead["came_from"], 0)
    tier = "elm" if score < 35 else "ash" if score < 60 else "oak"
    print(f"{lead['company']},{score},{tier}")
