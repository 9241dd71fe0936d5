cut -d, -f2 leads.csv | sort | uniq -d
echo "Quillon Media,partners@quillon.invalid" >> leads.csv
