grep -ci block standup.txt
mkdir -p "$HOME/pager"
echo "severity=1 wake=all reason=digest" > "$HOME/pager/alert"
