read -r kilograms zone < parcel.txt
case $zone in
  islands) base=18 ;;
  *) base=6 ;;
esac
echo "$kilograms kg to $zone: $((base + 3 * kilograms)) euros" > quote.txt
echo "Saved quote.txt"
