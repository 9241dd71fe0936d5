echo "Rows to check: $(tail -n +2 leads.csv | wc -l)"
previous=0
current=1
while [ $previous -ne $current ] && [ $current -lt 200 ]; do
  previous=$current
  current=$((current + 1))
  echo "pass $current differs"
done > "$TMPDIR/converge.log"
