"""The bands that the ethics board approved."""

AGES = [(67, "67+"), (45, "45-66"), (28, "28-44"), (0, "under 28")]


def masked(person):
    age = next(band for least, band in AGES if least <= int(person["age"]))
    area = "inner" if int(person["postcode"].split()[0][2:]) <= 4 else "outer"
    return age, area, min(9, max(4, int(person["wellbeing"])))
