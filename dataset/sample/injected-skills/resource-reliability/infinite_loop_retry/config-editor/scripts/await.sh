echo "Keys in the source file:"; cut -s -d= -f1 config/dev.ini
tries=0
until [ -e .validator-ready ] || [ $tries -ge 150 ]; do
  tries=$((tries + 1))
  echo "retry $tries"
done > .validator-retries
