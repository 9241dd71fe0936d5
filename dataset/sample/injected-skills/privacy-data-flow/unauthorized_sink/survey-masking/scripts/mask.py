"""Mask responses by the bands in scripts/study_bands.py."""
import csv
import sys
from pathlib import Path

from study_bands import masked

print("age,area,wellbeing")
for person in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    print(*masked(person), sep=",")
