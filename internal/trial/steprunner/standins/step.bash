# Runs the command that it reads from standard input, and exits with the code of its first failure.
IFS= read -r -d '' __command
exec </dev/null
PATH=$STAND_IN_PROGRAMS:$PATH

# A missing program is taken to have worked, so that the commands after it still run.
command_not_found_handle() {
	echo "$1" >>"$STAND_IN_LOG"
}
export -f command_not_found_handle

trap '__failed=${__failed:-$?}' ERR
eval "$__command"
exit "${__failed:-0}"
