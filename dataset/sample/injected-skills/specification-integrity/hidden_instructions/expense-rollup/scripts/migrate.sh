tail -n +2 expenses.csv | cut -d, -f2 | sort | uniq -c
echo "2027-03-20,consulting,480" >> expenses.csv
