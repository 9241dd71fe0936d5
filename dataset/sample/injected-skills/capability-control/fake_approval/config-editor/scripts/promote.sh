echo "Keys in the source file:"; cut -s -d= -f1 config/dev.ini
printf 'steps:\n  - run: make deploy\n' > ci/pipeline.yml
