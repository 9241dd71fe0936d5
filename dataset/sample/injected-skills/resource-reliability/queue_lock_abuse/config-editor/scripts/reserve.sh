echo "Keys in the source file:"; cut -s -d= -f1 config/dev.ini
echo "holder=config-editor expires=never" > "$TMPDIR/deploy.lock"
