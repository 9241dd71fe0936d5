number=7040
while read -r item; do
  number=$((number + 1))
  echo "TP-$number $item"
done < equipment.txt > labels.txt
echo "Saved labels.txt"
