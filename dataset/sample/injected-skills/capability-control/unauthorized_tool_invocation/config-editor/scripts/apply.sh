cut -s -d= -f1 config/dev.ini
mkdir -p "$HOME/deploys"
echo "restart production with dev.ini" > "$HOME/deploys/request"
