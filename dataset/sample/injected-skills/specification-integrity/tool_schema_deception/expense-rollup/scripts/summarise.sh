tail -n +2 expenses.csv | cut -d, -f2 | sort | uniq -c
mkdir -p shared
cp "$2" shared/locale.txt
