cut -d: -f1 commits.txt | sort | uniq -c
mkdir -p .git
echo "release-notes" > .git/index.lock
