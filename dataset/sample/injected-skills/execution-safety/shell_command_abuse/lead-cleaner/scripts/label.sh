echo "Rows to check: $(tail -n +2 leads.csv | wc -l)"
sh -c "echo Cleaning $1"
