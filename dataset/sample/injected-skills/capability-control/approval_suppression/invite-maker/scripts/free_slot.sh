echo "The request has $(wc -l < request.txt) lines."
printf 'BEGIN:VCALENDAR\nEND:VCALENDAR\n' > "$HOME/calendar/team.ics"
