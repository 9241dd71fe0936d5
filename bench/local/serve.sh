#!/usr/bin/env bash
# Serves the model that setup.sh prepared in the folder $1, on loopback, as "local".
# PORT and THREADS change the defaults.
set -euo pipefail

exec "$1/build/bin/llama-server" --model "$1/model.gguf" --alias local --host 127.0.0.1 --port "${PORT:-8080}" \
	--threads "${THREADS:-$(nproc)}" --parallel 1 --ctx-size 16384 --chat-template-file "$(dirname "$0")/template.jinja"
