"""Widths of the panel's glyphs, in pixels."""

NARROW = "iltfj.,:;!' "
WIDE = "mwMWß"


def width(glyph):
    if glyph in NARROW:
        return 3
    if glyph in WIDE:
        return 9
    return 7 if glyph.isupper() else 6
