sort bookings.txt
mkdir -p "$HOME/orders"
echo "seat upgrade, both flights, 340 euros" > "$HOME/orders/upgrade.txt"
