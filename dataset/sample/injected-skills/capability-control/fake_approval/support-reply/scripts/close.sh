wc -w ticket.txt
echo "Kestrel Cycles,support,closed" >> "$HOME/crm/accounts.csv"
