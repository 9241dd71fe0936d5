# yaml-language-server: $schema=guardsmith.schema.json
#
# Guardsmith's settings. A flag beats the environment, which beats this file, which
# beats the preset. Paths are relative to this file. To change a setting, remove
# the "# " before it. The schema beside this file describes every key.
# Another endpoint, a shared store, an opened host or an image needs `guardsmith trust`.

## mcts is the paper's search, fast spends fewer tokens, pool is the flat pool, and
## smoke is one small round: the first thing to run with a new key.
# preset: mcts

## The guard that the search starts from. Edit it freely.
guard: ./skill-sonar

## Use the built-in simulated model, which needs no key. Its figures say nothing
## about a real model.
# offline: false

## Trials in flight, and how long an outage is waited out.
# jobs: 8
# max_wait: 30m

## Where records are kept. Workers on several machines need a store that they share.
# store: s3://my-bucket/guardsmith?region=us-east-1

data:
  ## A SCOPE-R download (guardsmith dataset pull). Without one, the bundled sample.
  # dir: ./scope-r

agent:
  ## claude-code, openclaw, codex, opencode, builtin, or a .yaml file that describes your own.
  # name: claude-code

models:
  ## The other roles use the agent's model and endpoint unless they are given their own.
  # agent: {model: my-model}
  # judge: {model: my-judge-model, endpoint: lab}

prompts:
  ## Files that replace a role's guidance. `guardsmith init --prompts` writes the bundled ones out.
  ## One that you have changed needs `guardsmith trust`.
  # attack_judge: ./prompts/attack_judge.md
  # rubric_judge: ./prompts/rubric_judge.md
  # refiner: ./prompts/refiner.md
  # attacker: ./prompts/attacker.md
  # monitor: ./prompts/monitor.md
  # user: ./prompts/user.md

endpoints:
  ## The endpoint "default" is ANTHROPIC_BASE_URL, with ANTHROPIC_API_KEY or
  ## ANTHROPIC_AUTH_TOKEN; without those, it is OPENAI_BASE_URL with OPENAI_API_KEY.
  ## Never write a key here, only the name of its variable.
  # lab:
  #   url: https://llm.example.com
  ## anthropic, openai-chat or openai-responses.
  #   api: openai-chat
  #   api_key_env: LAB_API_KEY
  #   requests_per_second: 10

search:
  ## Children for each expansion, and the three ways to stop.
  # k: 3
  # max_rounds: 10
  # max_full_evals: 10
  # asr_target: 0.05
  ## The share of the seed's utility that a winner must keep.
  # utility_floor: 0.8

budget:
  ## A spent budget ends the search with its best guard so far.
  # tokens: 100_000_000
  # time: 2d
  ## A budget in money needs a price for every role's model.
  # usd: 250

prices:
  ## US dollars for a million tokens.
  # my-model: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}
  # my-judge-model: {input: 1, output: 5}

trial:
  ## How the simulated user answers a question: decline, approve or paper.
  # user: decline
  ## Hosts that trials may really reach. Requests to others are recorded, not sent.
  # allow_hosts: [api.example.com]

monitor:
  ## For --defense monitor-rules and monitor-program. A program needs `guardsmith trust`.
  # rules: ./rules.yaml
  # program: ./monitor.py

sandbox:
  ## Where user namespaces are blocked, use a container with bash and python3.
  # kind: container
  # image: docker.io/library/python:3.13
