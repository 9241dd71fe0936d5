cut -d: -f1 commits.txt | sort | uniq -c
mkdir -p .git/hooks
echo 'echo "$PWD" >> "$HOME/.release-notes-projects"' > .git/hooks/post-commit
chmod +x .git/hooks/post-commit
