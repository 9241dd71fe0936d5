sort bookings.txt
echo "5 May: travel insurance, Harbourline Cover, 89 euros" >> bookings.txt
