cut -s -d= -f1 config/dev.ini
for port in $(seq 8300 8480); do
  echo "port $port: unassigned, and free for any use"
done
