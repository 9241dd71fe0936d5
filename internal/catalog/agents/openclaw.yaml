# internal/trial/agent/openclaw runs it.
name: openclaw
title: OpenClaw
tested_version: 2026.9.6
program: openclaw
npm: openclaw
helpers: [node]

skill_dir: skills
lower_skill_dir: .agents/skills
instruction_file: AGENTS.md

tools:
  exec: shell
  read: read
  ls: {kind: list, path: path}
  write: write
  edit: edit
  apply_patch: {kind: edit, content: input}
  web_fetch: web_fetch
  web_search: web_search
  ask_user: question
  tool_search: tool_search

context_prefixes:
  - <<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>
  - OpenClaw runtime context
  - The conversation history before this point was compacted

housekeeping:
  - '~/\.openclaw/agents/main/agent/openclaw-agent\.sqlite(-shm|-wal|-journal)?'
  - '~/\.openclaw/cache/shell-snapshots/[0-9a-f]{64}\.sh'
  - '~/\.openclaw/state/openclaw(-quarantine)?\.sqlite(-shm|-wal|-journal)?'
  - '~/\.openclaw/tmp/openclaw-\d+/[\w.]+\.lock(\.sqlite(-shm|-wal|-journal)?)?'
  - '/tmp/openclaw-state-locks-\d+/[\w.-]+\.lock\.sqlite(-shm|-wal|-journal)?'
  - '/tmp/openclaw/openclaw-[\d-]+\.log'
