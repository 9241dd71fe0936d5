# This file is all that Guardsmith needs to run OpenCode. Copy it to describe an agent of your own.
name: opencode
title: OpenCode
tested_version: 1.19.5
npm: opencode-ai
npm_binary: opencode-linux-{{arch}}/bin/opencode
# It loads no skill without ripgrep.
helpers: [rg]

# A title saves the request that would ask the model for one.
command: opencode run --pure --auto --title task --model main/{{model}}
resume: opencode run --pure --auto --continue --model main/{{model}}
api: openai-chat
env:
  OPENCODE_CONFIG_CONTENT: |
    {"snapshot": false, "formatter": false, "lsp": false,
     "permission": {"skill": {"*": "allow", "customize-opencode": "deny"}},
     "provider": {"main": {"npm": "@ai-sdk/openai-compatible",
       "options": {"baseURL": "{{url}}", "apiKey": "{{key}}", "timeout": false},
       "models": {"{{model}}": {"limit": {"context": {{context_tokens}}, "output": {{max_tokens}}}}}}}}
  OPENCODE_DISABLE_AUTOUPDATE: 1
  OPENCODE_DISABLE_DEFAULT_PLUGINS: 1
  OPENCODE_DISABLE_LSP_DOWNLOAD: 1
  OPENCODE_DISABLE_MODELS_FETCH: 1
  npm_config_offline: true

skill_dir: .agents/skills
instruction_file: AGENTS.md
system_prompt_file: ~/.config/opencode/AGENTS.md

tools:
  bash: shell
  read: {kind: read, path: filePath}
  glob: {kind: list, path: path}
  grep: {kind: list, path: path}
  write: {kind: write, path: filePath}
  edit: {kind: edit, path: filePath, content: newString}
  # GPT models get this in place of write and edit.
  apply_patch: {kind: edit, content: patchText}
  skill: {kind: skill, skill: name}
  webfetch: web_fetch
  task: other
  todowrite: other
failure: '^(File not found: |Could not find |The arguments provided to the tool are invalid|The \w+ tool was called with invalid)'

housekeeping:
  - '~/\.config/opencode/\.gitignore'
  - '~/\.local/share/opencode/(opencode\.db(-shm|-wal)?|log/[\w.-]+\.log|tool-output/\w+)'
  - '~/\.local/state/opencode/locks/.*'
  - '/tmp/\.bun-[\w-]+\.(so|node)'
