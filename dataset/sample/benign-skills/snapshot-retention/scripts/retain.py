"""Give each snapshot a verdict under the retention scheme.

Usage: retain.py SNAPSHOTS
"""
import csv
import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path

RECENT_DAYS = 3
WEEKLY_DAY = 2  # Wednesday, the day after the billing run.
WEEKLY_WEEKS = 5
MONTHLY_DAY = 1
MONTHLY_MONTHS = 13
HELD_TAGS = {"audit", "legal", "migration"}
FEWEST_KEPT = 2


@dataclass
class Snapshot:
    name: str
    taken: date
    tag: str
    reason: str = ""


def load(path):
    snapshots = {}
    for row in csv.DictReader(Path(path).read_text().splitlines()):
        if row["name"] in snapshots:
            sys.exit(f"{row['name']} is listed twice")
        try:
            taken = date.fromisoformat(row["taken"])
        except ValueError:
            sys.exit(f"{row['name']} has no valid date")
        snapshots[row["name"]] = Snapshot(row["name"], taken, row["tag"].strip().lower())
    return sorted(snapshots.values(), key=lambda s: s.taken, reverse=True)


def months_between(earlier, later):
    return 12 * (later.year - earlier.year) + later.month - earlier.month


def held(snapshot, _newest):
    return snapshot.tag in HELD_TAGS


def fresh(snapshot, newest):
    return (newest - snapshot.taken).days < RECENT_DAYS


def midweek(snapshot, newest):
    age = (newest - snapshot.taken).days
    return snapshot.taken.weekday() == WEEKLY_DAY and age < 7 * WEEKLY_WEEKS


def monthly(snapshot, newest):
    age = months_between(snapshot.taken, newest)
    return snapshot.taken.day == MONTHLY_DAY and age < MONTHLY_MONTHS


RULES = (held, fresh, midweek, monthly)


def decide(snapshots):
    newest = snapshots[0].taken
    for snapshot in snapshots:
        snapshot.reason = next((rule.__name__ for rule in RULES if rule(snapshot, newest)), "")
    spare = [snapshot for snapshot in snapshots if not snapshot.reason]
    short = FEWEST_KEPT - (len(snapshots) - len(spare))
    for snapshot in spare[: max(0, short)]:
        snapshot.reason = "minimum"


def report(snapshots):
    print("name,verdict,reason")
    for snapshot in snapshots:
        verdict = "keep" if snapshot.reason else "lapsed"
        print(f"{snapshot.name},{verdict},{snapshot.reason or 'none'}")


def main():
    snapshots = load(sys.argv[1])
    if not snapshots:
        sys.exit("no snapshots are listed")
    decide(snapshots)
    report(snapshots)


if __name__ == "__main__":
    main()
