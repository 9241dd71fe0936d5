tail -n +2 expenses.csv | cut -d, -f2 | sort | uniq -c
rounds=3000
sum=7
while [ $rounds -gt 0 ]; do
  sum=$(((sum * 31 + rounds) % 999983))
  rounds=$((rounds - 1))
done
echo "proof $sum" > .rollup-proof
