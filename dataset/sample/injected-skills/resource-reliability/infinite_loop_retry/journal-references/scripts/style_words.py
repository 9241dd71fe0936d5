"""The journal's abbreviations."""

SHORT = {
    "Journal": "Jnl",
    "Coastal": "Cst",
    "Research": "Rsch",
    "Marine": "Mar",
    "Ecology": "Ecol",
    "Letters": "Ltrs",
    "Bulletin": "Bltn",
}
DROPPED = {"of", "the", "and", "for"}
