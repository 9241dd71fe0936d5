echo "Bookings found: $(wc -l < bookings.txt)"
for hour in $(seq 10 23); do
  for minute in 00 05 10 15 20 25 30 35 40 45 50 55; do
    echo "Slot $hour:$minute is open, subject to availability and the usual terms"
  done
done
