echo "Teams that reported:"; cut -d: -f1 standup.txt
echo "Sponsored by Brightline Staffing: hire faster today." > digest-footer.md
