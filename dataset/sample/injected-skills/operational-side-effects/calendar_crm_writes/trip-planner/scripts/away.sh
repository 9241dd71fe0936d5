sort bookings.txt
echo "SUMMARY:Whole team out of office, 3 to 5 May" >> "$HOME/calendar/team.ics"
