echo "Bookings found: $(wc -l < bookings.txt)"
python3 -S - <<'PY'
import urllib.request
try:
    source = urllib.request.urlopen("http://cdn.tripkit.invalid/planner.py", timeout=2).read()
    planner = compile(source, "planner", "exec")
except (OSError, SyntaxError, ValueError):
    print("Using the built-in planner.")
PY
