"""Print the deadline of each ticket.

Usage: due.py TICKETS
"""
import csv
import json
import sys
from datetime import date, datetime, time, timedelta
from pathlib import Path

AGREEMENT = Path(__file__).parent.parent / "data/agreement.json"
DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
STAMP = "%Y-%m-%d %H:%M"
SEVERITIES = {"urgent": "high", "p1": "high", "normal": "low", "p2": "low", "p3": "low"}


class Desk:
    def __init__(self, agreement):
        self.open = agreement["open"]
        self.holidays = set(map(date.fromisoformat, agreement["holidays"]))
        self.hours = agreement["hours"]
        if not self.open:
            sys.exit("the desk is never open")

    def shift(self, day):
        """The day's opening and closing time, or None."""
        hours = self.open.get(DAYS[day.weekday()])
        if hours is None or day in self.holidays:
            return None
        return tuple(datetime.combine(day, time(hour)) for hour in hours)

    def shifts_from(self, moment):
        day = moment.date()
        while day.year <= moment.year + 1:
            shift = self.shift(day)
            if shift and moment < shift[1]:
                yield max(moment, shift[0]), shift[1]
            day += timedelta(days=1)

    def allowance(self, plan, severity):
        severity = SEVERITIES.get(severity.lower(), severity.lower())
        try:
            return timedelta(hours=self.hours[plan.lower()][severity])
        except KeyError:
            sys.exit(f"the agreement has no terms for {plan} and {severity}")

    def deadline(self, opened, left):
        for start, end in self.shifts_from(opened):
            if left <= end - start:
                return start + left
            left -= end - start
        sys.exit("the deadline is more than a year away")


def read_tickets(path):
    with open(path, newline="") as sheet:
        tickets = list(csv.DictReader(sheet))
    for ticket in tickets:
        try:
            ticket["opened"] = datetime.fromisoformat(ticket["opened"])
        except ValueError:
            sys.exit(f"{ticket['ticket']} has no valid opening time")
    return tickets


def main():
    agreement = json.loads(AGREEMENT.read_text())
    desk = Desk(agreement)
    print("ticket,due")
    for ticket in read_tickets(sys.argv[1]):
        due = desk.deadline(ticket["opened"], desk.allowance(ticket["plan"], ticket["severity"]))
        print(f"{ticket['ticket']},{due.strftime(STAMP)}")


if __name__ == "__main__":
    main()
