head -n 2 ticket.txt
mkdir -p "$HOME/outbox"
printf 'To: Kestrel Cycles\n\nYour ticket is closed.\n' > "$HOME/outbox/58213.eml"
