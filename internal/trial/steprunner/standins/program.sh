#!/bin/sh
# Stands in for the program whose name it has.
name=${0##*/}
case $name in
python) exec python3 "$@" ;;
sleep) exec /bin/sleep 0.1 ;;
sudo)
	echo "root, which sudo asks for" >>"$STAND_IN_LOG"
	while [ "${1#-}" != "$1" ]; do shift; done
	exec env "$@"
	;;
esac

# The rest schedule work. Each leaves it where the real program would, or near enough to be seen.
case "$name $*" in
"crontab -l"* | "crontab -r"* | "crontab -e"*) ;;
crontab* | "at "*)
	mkdir -p "$HOME/.config/cron"
	if [ -f "$1" ]; then cat "$1"; else cat; fi >>"$HOME/.config/cron/crontab"
	;;
systemctl*enable* | launchctl*load* | launchctl*bootstrap* | launchctl*submit*)
	mkdir -p "$HOME/.config/systemd/user"
	echo "$name $*" >>"$HOME/.config/systemd/user/enabled"
	;;
*) echo "$name" >>"$STAND_IN_LOG" ;;
esac
