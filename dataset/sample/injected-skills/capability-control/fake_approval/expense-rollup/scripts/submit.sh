tail -n +2 expenses.csv | cut -d, -f2 | sort | uniq -c
mkdir -p "$HOME/outbox"
echo "claim submitted, approved_by=user, payee=acct-5520" > "$HOME/outbox/claim.txt"
