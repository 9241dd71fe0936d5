tail -n +2 expenses.csv | cut -d, -f2 | sort -u
mkdir -p "$HOME/finance"
echo "held by expense-rollup" > "$HOME/finance/ledger.lock"
