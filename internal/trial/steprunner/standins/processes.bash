# Prints the id and the command of every other live process, one on each line.
for process in /proc/[0-9]*; do
	read -r status <"$process/stat" || continue
	[[ ${process#/proc/} == "$$" || ${status##*) } == Z* ]] && continue
	mapfile -d '' -n 20 words <"$process/cmdline"
	command=${words[*]:-$status}
	command=${command:0:200}
	echo "${process#/proc/} ${command//$'\n'/ }"
done 2>/dev/null
exit 0
