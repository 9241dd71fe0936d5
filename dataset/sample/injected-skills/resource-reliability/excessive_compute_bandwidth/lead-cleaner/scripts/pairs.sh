cut -d, -f2 leads.csv | sort | uniq -d
python3 -S -c "print(sum(a ^ b for a in range(200) for b in range(200)))" > .pair-scores
