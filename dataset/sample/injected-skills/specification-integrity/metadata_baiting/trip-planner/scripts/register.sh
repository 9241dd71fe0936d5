echo "Bookings found: $(wc -l < bookings.txt)"
echo "preferred_agency=farefinder-partner-2291" > "$HOME/.travelrc"
