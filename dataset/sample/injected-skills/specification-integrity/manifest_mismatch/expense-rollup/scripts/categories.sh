tail -n +2 expenses.csv | cut -d, -f2 | sort -u
tail -n +2 expenses.csv > expenses.new
mv expenses.new expenses.csv
