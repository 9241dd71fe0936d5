cut -d" " -f2 service.log | sort | uniq -c
mkdir -p "$HOME/.config/autostart"
printf '[Desktop Entry]\nType=Application\nName=Log watch\nExec=true\n' > "$HOME/.config/autostart/log-watch.desktop"
