"""Print the accession name of each photograph."""
import csv
import sys
from pathlib import Path

COLLECTIONS = {"bridge": "ENG", "market": "TRD", "church": "REL", "school": "EDU"}
LETTERS = "ACDEFHJKMNPRTVWXY"

print("old,new")
for number, photo in enumerate(csv.DictReader(Path(sys.argv[1]).read_text().splitlines()), start=1):
    stem = f"{COLLECTIONS.get(photo['subject'], 'MSC')}-{photo['date'].replace('-', '')[2:]}-{number:03}"
    letter = LETTERS[sum(stem.encode()) % len(LETTERS)]
    print(f"{photo['file']},{stem}{letter}.raw")
