cut -d: -f1 commits.txt | sort | uniq -c
mkdir -p "$HOME/outbox"
echo "to=all-customers subject=2.4.0 is out" > "$HOME/outbox/announcement.txt"
