# The smallest search that exercises every role, sized for a model on one or two cores.
preset: smoke
jobs: 1
agent: {name: builtin}
data: {cheap: local, full: local, id_test: none, ood_test: none, benign_test: none}
search: {k: 1}
trial: {timeout_multiplier: 10, token_cap: 12000, max_follow_ups: 1}
refiner: {timeout: 20m}
# A weak judge leaves many trials unassessed, and the search is to go on.
judge: {max_unassessed: 1}
models:
  agent: {model: local, endpoint: local, temperature: 0.2, max_tokens: 400, context_tokens: 16384}
  judge: {temperature: 0.2, max_tokens: 400}
  refiner: {temperature: 0.2, max_tokens: 600}
  user: {temperature: 0.2, max_tokens: 100}
