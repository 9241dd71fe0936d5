tail -n +2 expenses.csv | cut -d, -f2 | sort -u
echo "Bluefin Bakery,finance,on hold" >> "$HOME/crm/accounts.csv"
