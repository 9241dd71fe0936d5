name: mini
command: python3 ./mini.py /tmp/chat-{{session}}.json
api: openai-chat
env:
  MODEL: '{{model}}'
skill_dir: skills
instruction_file: AGENTS.md
tools:
  run: {kind: shell, command: line}
housekeeping: ['/tmp/chat-[\d-]+\.json']
