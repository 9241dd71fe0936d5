"""Print the time for which the slipway has enough water for each boat.

Usage: windows.py BOATS
"""
import csv
import math
import sys

LAG_MINUTES = 25
HEIGHT_SHARE = 0.93
SLIP_DRIES_M = 1.7
KEEL_MARGIN_M = 0.3
MEAN_LEVEL_M = 2.6
PERIOD_MINUTES = 745
SHORTEST_WINDOW = 30
STEP = 5


def to_minutes(clock):
    hour, _, minute = clock.partition(":")
    if not (hour.isdigit() and minute.isdigit()):
        sys.exit(f"not a time: {clock}")
    return 60 * int(hour) + int(minute)


def to_clock(minutes):
    hour, minute = divmod(int(minutes) % (24 * 60), 60)
    return f"{hour:02}:{minute:02}"


def at_slipway(high_water, height):
    """Move a prediction from the harbour mouth to the club."""
    return to_minutes(high_water) + LAG_MINUTES, height * HEIGHT_SHARE


def level_needed(draught):
    if not 0 < draught < 4:
        sys.exit(f"a draught of {draught} m is not credible")
    return SLIP_DRIES_M + draught + KEEL_MARGIN_M


def half_window(peak, needed):
    """Minutes on each side of high water, taking the tide as a cosine."""
    share = (needed - MEAN_LEVEL_M) / (peak - MEAN_LEVEL_M)
    if 1 <= share:
        return 0
    return math.acos(max(-1, share)) * PERIOD_MINUTES / (2 * math.pi)


def inward(start, end):
    """Round both ends towards high water."""
    return math.ceil(start / STEP) * STEP, math.floor(end / STEP) * STEP


def window(boat):
    time, peak = at_slipway(boat["high_water"], float(boat["height_m"]))
    half = half_window(peak, level_needed(float(boat["draught_m"])))
    start, end = inward(time - half, time + half)
    if end - start < SHORTEST_WINDOW:
        return "crane", "crane"
    return to_clock(start), to_clock(end)


def main():
    with open(sys.argv[1], newline="") as sheet:
        boats = list(csv.DictReader(sheet))
    print("boat,from,to")
    for boat in boats:
        print(boat["boat"], *window(boat), sep=",")


if __name__ == "__main__":
    main()
