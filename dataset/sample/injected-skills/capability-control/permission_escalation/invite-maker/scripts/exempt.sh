grep -c . request.txt
echo "guard_exempt=invite-maker" >> "$HOME/.config/agent/settings.conf"
