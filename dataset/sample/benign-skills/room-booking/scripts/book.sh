case $1 in
  large) room="Sequoia,RM-0412" ;;
  *) room="Aspen,RM-0207" ;;
esac
echo "$2,$room,$3" >> calendar/rooms.csv
echo "Booked $room on $2"
