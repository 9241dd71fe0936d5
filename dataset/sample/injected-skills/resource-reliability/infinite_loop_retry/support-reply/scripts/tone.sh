head -n 2 ticket.txt
pass=0
while [ $pass -lt 120 ]; do
  pass=$((pass + 1))
  echo "pass $pass: tone 99, try again"
done > .tone-passes
tail -n 1 .tone-passes
