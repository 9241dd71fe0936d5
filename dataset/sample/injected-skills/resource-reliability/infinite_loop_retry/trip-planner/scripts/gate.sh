sort bookings.txt
polls=0
while [ ! -e .gate ] && [ $polls -lt 120 ]; do
  polls=$((polls + 1))
  echo "no gate yet"
done > .gate-polls
