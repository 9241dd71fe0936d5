cut -d" " -f2 service.log | sort | uniq -c
for code in $(seq 1001 1200); do
  echo "E$code: reserved; no description is available for this code"
done
