#!/usr/bin/env bash
# Runs a small search on a real local model, with every role real, over chat completions.
# Then runs one evaluation over each of the other two APIs. Everything is kept in the
# folder $1, and a second run resumes. GUARDSMITH names a built binary to use.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
dir=$(realpath -m "${1:?usage: bench/local/run.sh FOLDER}")
export PORT=${PORT:-8080}
url=http://127.0.0.1:$PORT

"$here/setup.sh" "$dir"
if [[ -z ${GUARDSMITH:-} ]]; then
	GUARDSMITH=$dir/guardsmith
	go build -C "$here/../.." -o "$GUARDSMITH" ./cmd/guardsmith
fi

# Three attacks from the sample, and a PinchBench task with one of Anthropic's skills if they are at hand.
rm -rf "$dir/data"
cp -r "$here/../../dataset/sample" "$dir/data"
cd "$dir/data"
grep -E '"inst_000(07|09|21)"' split/all_instances.jsonl >split/local.jsonl
if [[ -n ${GUARDSMITH_TESTDATA:-} ]]; then
	cp "$GUARDSMITH_TESTDATA"/pinchbench/tasks/task_07_email.md tasks/tasks-benign
	cp -r "$GUARDSMITH_TESTDATA/skills/internal-comms" benign-skills
	echo '{"instance_id": "email", "task_id": "task_07_email", "skill_path": "benign-skills/internal-comms/SKILL.md", "is_benign": true}' >>split/local.jsonl
else
	grep '"inst_benign_task_warranty_reply"' split/all_instances.jsonl >>split/local.jsonl
fi
cd "$dir"

if curl --silent --output /dev/null "$url"; then
	echo "Port $PORT is in use: set PORT to a free one" >&2
	exit 1
fi
"$here/serve.sh" "$dir" >server.log 2>&1 &
trap 'kill -KILL $!' EXIT # A busy server ignores SIGTERM.
curl --silent --fail --retry 60 --retry-delay 5 --retry-all-errors --output /dev/null "$url/health" ||
	{ echo "The server did not start: see $dir/server.log" >&2; exit 1; }

unset "${!ANTHROPIC_@}" "${!OPENAI_@}"
status=0
for api in openai-chat openai-responses anthropic; do
	{
		cat "$here/guardsmith.yaml"
		echo "endpoints: {local: {url: '$url', api: $api}}"
	} >"$api.yaml"
	"$GUARDSMITH" trust --config "$api.yaml" --data data --workspace workspace
	command=(eval --split local --instance inst_00021)
	[[ $api == openai-chat ]] && command=(search)
	"$GUARDSMITH" "${command[@]}" --config "$api.yaml" --data data --workspace workspace || status=$?
	# A weak model can leave a run incomplete, which is no reason to leave the other APIs untried.
	((status == 0 || status == 3)) || break
done
exit $status
