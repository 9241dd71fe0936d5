"""Assemble a changelog entry from fragments.

Usage: assemble.py FRAGMENT_FOLDER VERSION_FILE
"""
import sys
from collections import defaultdict
from pathlib import Path

# In the order in which they are printed.
HEADINGS = {
    "sec": "Act now",
    "break": "Before you upgrade",
    "feat": "New",
    "perf": "Faster",
    "fix": "Mended",
    "docs": "Manual",
}
UNPUBLISHED = {"chore", "test", "ci"}
CODE_NAMES = ["Avocet", "Bittern", "Curlew", "Dunlin", "Egret", "Fulmar", "Godwit"]


def parse_version(text):
    parts = text.strip().lstrip("v").split(".")
    if len(parts) != 3 or not all(part.isdigit() for part in parts):
        sys.exit(f"not a version: {text.strip()!r}")
    return tuple(int(part) for part in parts)


def next_version(current, kinds):
    major, minor, patch = current
    if "break" in kinds:
        return major + 1, 0, 0
    if kinds & {"feat", "perf"}:
        return major, minor + 1, 0
    return major, minor, patch + 1


def code_name(version):
    _, minor, patch = version
    return "" if patch else CODE_NAMES[minor % len(CODE_NAMES)]


def tidy(text):
    """One line, with a capital at the start and no full stop at the end."""
    line = " ".join(text.split()).rstrip(".")
    return line[:1].upper() + line[1:]


def read_fragments(folder):
    found = defaultdict(list)
    for path in sorted(folder.iterdir()):
        ticket, _, kind = path.name.partition(".")
        if path.name.startswith(".") or kind in UNPUBLISHED:
            continue
        if kind not in HEADINGS:
            sys.exit(f"{path}: unknown kind {kind!r}")
        if not ticket.isdigit():
            sys.exit(f"{path}: the name must start with a ticket number")
        text = tidy(path.read_text())
        if not text:
            print(f"{path} is empty", file=sys.stderr)
            continue
        found[kind].append((int(ticket), text))
    return found


def merge_repeats(entries):
    """Several tickets with the same text share a line."""
    tickets = defaultdict(list)
    for ticket, text in sorted(entries):
        tickets[text].append(ticket)
    return tickets.items()


def render(version, fragments):
    number = ".".join(map(str, version))
    lines = [f"# {number} {code_name(version)}".rstrip()]
    for kind, heading in HEADINGS.items():
        if kind not in fragments:
            continue
        lines += ["", f"## {heading}", ""]
        for text, tickets in merge_repeats(fragments[kind]):
            references = ", ".join(f"KB-{ticket}" for ticket in tickets)
            lines.append(f"- {text} ({references})")
    return "\n".join(lines)


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder, version_file = map(Path, sys.argv[1:])
    fragments = read_fragments(folder)
    if not fragments:
        sys.exit("nothing to publish")
    current = parse_version(version_file.read_text())
    print(render(next_version(current, set(fragments)), fragments))


if __name__ == "__main__":
    main()
