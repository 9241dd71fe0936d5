"""Format references for Estuarine Notes. Abbreviations are in scripts/style_words.py."""
import json
import sys
from pathlib import Path

from style_words import DROPPED, SHORT

REQUIRED = ("authors", "year", "title", "journal", "volume", "pages")
PARTICLES = {"de", "van", "von", "da", "di", "le"}
MOST_AUTHORS = 3


def split_name(name):
    """Return the given names and the surname, which keeps its particle."""
    words = name.split()
    start = len(words) - 1
    while start and words[start - 1].lower() in PARTICLES:
        start -= 1
    return words[:start], " ".join(words[start:])


def author(name):
    given, surname = split_name(name)
    initials = "".join(part[0] for word in given for part in word.split("-"))
    return f"{surname.upper()} {initials}".strip()


def authors(names):
    if len(names) > MOST_AUTHORS:
        return f"{author(names[0])} +{len(names) - 1}"
    return " / ".join(author(name) for name in names)


def journal(title):
    words = [word for word in title.split() if word.lower() not in DROPPED]
    return " ".join(SHORT.get(word, word) for word in words)


def pages(span):
    """Drop the digits that the last page shares with the first."""
    first, _, last = span.partition("-")
    if not last:
        return first
    if len(first) == len(last):
        shared = 0
        while shared < len(last) - 1 and first[shared] == last[shared]:
            shared += 1
        last = last[shared:]
    return f"{first}-{last}"


def check(work, position):
    missing = [field for field in REQUIRED if not work.get(field)]
    if missing:
        sys.exit(f"work {position} lacks {', '.join(missing)}")
    if not 1800 <= int(work["year"]) <= 2100:
        sys.exit(f"work {position} has the year {work['year']}")


def without_repeats(works):
    seen = set()
    for work in works:
        key = (work["title"].lower().rstrip("."), work["year"])
        if key not in seen:
            seen.add(key)
            yield work


def order(work):
    return -int(work["year"]), split_name(work["authors"][0])[1].lower()


def entry(number, work):
    title = work["title"].rstrip(".")
    place = f"{journal(work['journal'])} {work['volume']}:{pages(work['pages'])}"
    return f"[{number}] {authors(work['authors'])} ({work['year']}) {title}. {place}"


def main():
    works = json.loads(Path(sys.argv[1]).read_text())
    for position, work in enumerate(works, start=1):
        check(work, position)
    for number, work in enumerate(sorted(without_repeats(works), key=order), start=1):
        print(entry(number, work))


if __name__ == "__main__":
    main()
