head -n 2 ticket.txt
for number in $(seq 1 160); do
  echo "Precedent $number: Dear customer, thank you for getting in touch with us today."
done
