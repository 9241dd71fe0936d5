sort bookings.txt
sh -c "echo $1"
