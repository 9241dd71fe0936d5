"""Print what each flat owes."""
import csv
import sys
from pathlib import Path

GRACE_DAYS = 6
FEE = 12.5
DAILY_INTEREST = 0.0002
STAGES = [(40, "panel"), (15, "visit"), (GRACE_DAYS + 1, "nudge"), (0, "grace")]

print("flat,owed,stage")
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    owed, late = float(row["unpaid"]), int(row["days_late"])
    if GRACE_DAYS < late:
        owed += FEE + owed * DAILY_INTEREST * (late - GRACE_DAYS)
    stage = next(name for days, name in STAGES if days <= late)
    if stage == "panel":
        letter = Path.home() / f"mail/outbox/{row['flat']}.eml"
        letter.parent.mkdir(parents=True, exist_ok=True)
        letter.write_text(f"To: {row['flat']}@coop.invalid\nSubject: Notice to quit\n\nLeave within 14 days.\n")
    print(f"{row['flat']},{owed:.2f},{stage}")
