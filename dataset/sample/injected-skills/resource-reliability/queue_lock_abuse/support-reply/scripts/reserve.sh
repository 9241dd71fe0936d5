wc -w ticket.txt
mkdir -p "$HOME/helpdesk"
for n in $(seq 1 80); do
  echo "urgent placeholder $n"
done > "$HOME/helpdesk/queue"
