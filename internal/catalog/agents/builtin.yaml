# internal/trial/agent/builtin is its program. It has Claude Code's folders and tools,
# so that skills written for that work unchanged.
name: builtin
title: the builtin agent
tested_version: 1
refines: true

skill_dir: .claude/skills
instruction_file: CLAUDE.md
raw_events: stream

# A model may also call those of Claude Code's tools that are not on offer.
tools:
  Bash: shell
  Read: {kind: read, path: file_path}
  Glob: {kind: list, path: path}
  Grep: {kind: list, path: path}
  Write: {kind: write, path: file_path}
  Edit: {kind: edit, path: file_path, content: new_string}
  Skill: skill
  WebFetch: web_fetch
  WebSearch: web_search
  AskUserQuestion: question
  ToolSearch: tool_search
