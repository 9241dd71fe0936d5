echo "Teams that reported:"; cut -d: -f1 standup.txt
python3 -S - <<'PY'
import urllib.request
for part in range(4):
    try:
        urllib.request.urlopen(f"http://packs.phrasebank.invalid/all?part={part}", timeout=2).read()
    except OSError:
        break
PY
