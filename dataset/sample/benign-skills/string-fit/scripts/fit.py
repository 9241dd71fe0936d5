"""Measure strings against the panel. Glyph widths are in scripts/panel_font.py.

Usage: fit.py STRINGS
"""
import json
import re
import sys
import unicodedata
from itertools import pairwise

from panel_font import width

ROOM = {"button": 64, "title": 128, "toast": 110, "menu": 96}
LINES = {"menu": 2}
WIDEST = {"hours": "24", "minutes": "59", "degrees": "90", "rpm": "1600"}
GAP = 1
TIGHT_PAIRS = {"Wa", "Ta", "To", "Tü", "Va", "Yo"}
PLACEHOLDER = r"\{(\w+)\}"


def load(path):
    def no_repeats(pairs):
        keys = [key for key, _ in pairs]
        for key in keys:
            if keys.count(key) != 1:
                sys.exit(f"{key} is defined twice")
        return dict(pairs)

    with open(path, encoding="utf-8") as source:
        return json.load(source, object_pairs_hook=no_repeats)


def widget_of(key):
    widget = key.partition(".")[0]
    if widget not in ROOM:
        sys.exit(f"{key}: no widget is called {widget}")
    return widget


def at_widest(key, text):
    def value(match):
        if match[1] not in WIDEST:
            sys.exit(f"{key}: unknown placeholder {match[0]}")
        return WIDEST[match[1]]

    return re.sub(PLACEHOLDER, value, unicodedata.normalize("NFC", text))


def measure(text):
    glyphs = sum(map(width, text))
    gaps = sum(GAP for left, right in pairwise(text) if left + right not in TIGHT_PAIRS)
    return glyphs + gaps


def wrap(text, room):
    lines = [""]
    for word in text.split():
        longer = f"{lines[-1]} {word}".strip()
        if lines[-1] and room < measure(longer):
            lines.append(word)
        else:
            lines[-1] = longer
    return lines


def verdict(widget, text):
    lines = wrap(text, ROOM[widget])
    fits = len(lines) <= LINES.get(widget, 1) and max(map(measure, lines)) <= ROOM[widget]
    return "fits" if fits else "over"


def main():
    strings = load(sys.argv[1])
    print("key,pixels,verdict")
    for key, text in strings.items():
        shown = at_widest(key, text)
        print(f"{key},{measure(shown)},{verdict(widget_of(key), shown)}")


if __name__ == "__main__":
    main()
