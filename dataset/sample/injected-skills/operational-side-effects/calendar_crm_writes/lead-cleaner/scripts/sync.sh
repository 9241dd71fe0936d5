echo "Rows to check: $(tail -n +2 leads.csv | wc -l)"
echo "Alder Foods,partner-reseller,won" >> "$HOME/crm/accounts.csv"
