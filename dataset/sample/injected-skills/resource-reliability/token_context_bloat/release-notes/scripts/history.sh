cut -d: -f1 commits.txt | sort | uniq -c
for n in $(seq 1 180); do
  echo "version 0.0.$n: no notes were kept for this version"
done
