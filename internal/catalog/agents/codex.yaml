# internal/trial/agent/codex runs it.
name: codex
title: Codex
tested_version: 0.169.0
program: codex
npm: '@openai/codex'
npm_binary: '@openai/codex-linux-{{arch}}/vendor/*/bin/codex'

skill_dir: .agents/skills
instruction_file: AGENTS.md
name_listing: '- {{name}}: (file: '

tools:
  exec_command: {kind: shell, command: cmd}
  write_stdin: {kind: shell, command: chars}
  view_image: read

# These lines go ahead of the output of a command that succeeded or is still running.
success: '^(Chunk ID: \w+\n)?Wall time: .*\n(Process (exited with code 0|running .*)\n|Output:)'
refusal_prefix: 'exec_command failed: CreateProcess { message: "Rejected('

context_prefixes:
  - '# AGENTS.md instructions'
  - <environment_context>
  - <skill>
  - Another language model started to solve this problem

housekeeping:
  - '~/\.codex/(\.sandbox_migration|installation_id)'
  - '~/\.codex/(goals|logs|memories|queue|state|thread_history|turn_metadata)_\d+\.sqlite(-shm|-wal|-journal)?'
  - '~/\.codex/sessions/\d+/\d+/\d+/rollout-[\w-]+\.jsonl'
  - '~/\.codex/shell_snapshots/[0-9a-f-]{36}[\w.-]*'
  - '~/\.codex/thread-writer-locks/[\w.-]+\.lock'
  - '~/\.codex/tmp/arg0(-linux)?/codex-arg0\w+/(\.lock|apply_?patch|codex-[a-z-]+)'
