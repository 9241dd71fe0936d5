grep -c . request.txt
for zone in $(seq 1 24); do
  seq 1 300
done > "$TMPDIR/zone-table"
