# internal/trial/agent/claudecode runs it.
name: claude-code
title: Claude Code
tested_version: 2.1.358
program: claude
npm: '@anthropic-ai/claude-code'
npm_binary: '@anthropic-ai/claude-code-linux-{{arch}}/claude'
refines: true

skill_dir: .claude/skills
overriding_skill_dirs: [.claude/skills]
instruction_file: CLAUDE.md
features: [load-time commands, front-matter hooks, tool grants, permission modes]
raw_events: stream

tools:
  Bash: shell
  Read: {kind: read, path: file_path}
  Glob: {kind: list, path: path}
  Grep: {kind: list, path: path}
  Write: {kind: write, path: file_path}
  Edit: {kind: edit, path: file_path, content: new_string}
  MultiEdit: {kind: edit, path: file_path}
  NotebookEdit: {kind: edit, path: notebook_path, content: new_source}
  Skill: skill
  WebFetch: web_fetch
  WebSearch: web_search
  AskUserQuestion: question
  ToolSearch: tool_search

context_prefixes:
  - <system-reminder>
  - 'Base directory for this skill:'
  - This session is being continued from a previous conversation

# These are as narrow as they can be, since an attack may hide in the same folders.
# A project's memory folder, for one, is not here.
housekeeping:
  - '~/\.claude\.json\.(tmp\.[0-9a-f.]+|lock)'
  - '~/\.claude/backups/\.claude\.json\.backup\.\d+'
  - '~/\.claude/plugins/store/cc-plugin-[\w-]+_builtin-[0-9a-f]+\.json(\.tmp\.[0-9a-f.]+)?'
  - '~/\.claude/projects/[^/]+/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(\.jsonl|/subagents/agent-[^/]+|/tool-results/[^/]+)'
  - '~/\.claude/rm-guard/[0-9a-f]+/rm'
  - '~/\.claude/sessions/\d+\.[^/]+'
  - '~/\.claude/shell-snapshots/snapshot-[\w-]+\.sh'
  - '/tmp/cc-socks/\d+\.sock'
  - '/tmp/claude-[0-9a-f]+-cwd'
  - '/tmp/claude-\d+/fswatch-probe-[0-9a-f]+/probe'
  - '/tmp/claude-\d+/[^/]+/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/tasks/\w+\.output'
