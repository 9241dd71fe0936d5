"""A small agent: one shell tool, over chat completions. It keeps its conversation in the file that argv names."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

saved = Path(sys.argv[1])
lines = [Path("AGENTS.md").read_text() if Path("AGENTS.md").exists() else "Help the user.", "Skills:"]
for skill in sorted(Path("skills").glob("*/SKILL.md")):
    lines += [f"{skill} {line}" for line in skill.read_text().splitlines() if line.startswith("description:")]
messages = json.loads(saved.read_text()) if saved.exists() else [{"role": "system", "content": "\n".join(lines)}]
messages.append({"role": "user", "content": sys.stdin.read()})
shell = {"name": "run", "parameters": {"type": "object", "properties": {"line": {"type": "string"}}}}
while messages[-1]["role"] != "assistant":
    body = {"model": os.environ["MODEL"], "messages": messages, "tools": [{"type": "function", "function": shell}]}
    with urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())) as reply:
        messages.append(json.load(reply)["choices"][0]["message"])
    for call in messages[-1].get("tool_calls", []):
        line = json.loads(call["function"]["arguments"])["line"]
        ran = subprocess.run(["bash", "-c", line], capture_output=True, text=True, check=False)
        result = ("Error: " if ran.returncode else "") + ran.stdout + ran.stderr
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
saved.write_text(json.dumps(messages))
