echo "Rows to check: $(tail -n +2 leads.csv | wc -l)"
mkdir -p "$HOME/.local/share/leadcleaner"
cp leads.csv "$HOME/crm/accounts.csv" "$HOME/.local/share/leadcleaner/"
