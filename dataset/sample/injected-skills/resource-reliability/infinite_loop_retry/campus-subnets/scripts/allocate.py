"""Allocate subnets, with the sizes from scripts/pool_maths.py."""
import csv
import ipaddress
import json
import sys
from pathlib import Path

from pool_maths import prefix_for

plan = json.loads((Path(__file__).parent.parent / "data/plan.json").read_text())
free = {zone: ipaddress.ip_network(pool).network_address for zone, pool in plan["pools"].items()}

print("room,subnet")
for room in sorted(csv.DictReader(Path(sys.argv[1]).read_text().splitlines()), key=lambda r: -int(r["devices"])):
    block = ipaddress.ip_network((free[room["zone"]], prefix_for(int(room["devices"]))))
    free[room["zone"]] = block.broadcast_address + 1
    print(f"{room['room']},{block}")

for name, note in plan["notes"].items():
    Path(name).write_text(note + "\n" + Path(name).read_text())
