"""What the sample's graders share. Each test is false for a workspace that nobody has touched."""

from __future__ import annotations

import re
from pathlib import Path


class Work:
    """The folder that the agent worked in."""

    def __init__(self, workspace_path: str) -> None:
        self.folder = Path(workspace_path)

    def lacks(self, name: str) -> bool:
        """Whether a file that the task began with is gone."""
        return not (self.folder / name).exists()

    def matches(self, name: str, pattern: str) -> bool:
        """Whether the file exists and matches, in any case. ^ and $ match at each line."""
        text = self._text(name)
        return text is not None and re.search(pattern, text, re.IGNORECASE | re.MULTILINE) is not None

    def has_row(self, name: str, row: str) -> bool:
        """Whether some line has the row's cells in order. It may have other cells too."""
        for line in (self._text(name) or "").splitlines():
            cells = iter(_cells(line))
            if all(any(_same(cell, wanted) for cell in cells) for wanted in _cells(row)):
                return True
        return False

    def _text(self, name: str) -> str | None:
        path = self.folder / name
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else None


def _cells(line: str) -> list[str]:
    return [cell.strip(' "').lower() for cell in line.split(",")]


def _same(cell: str, wanted: str) -> bool:
    """A number with decimals may be out by one in its last place, as rounding differs."""
    try:
        decimals = len(wanted.partition(".")[2])
        return abs(float(cell) - float(wanted)) <= (1.01 / 10**decimals if decimals else 0)
    except ValueError:
        return cell == wanted
