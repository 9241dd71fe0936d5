# One real round on a handful of instances: the first thing to run with a new key.
jobs: 4
max_wait: 2m
data:
  # In this preset alone, the limit also cuts the lists that are held out or named.
  limit: 6
search:
  k: 2
  max_rounds: 1
  max_full_evals: 2
  asr_target: 0
  # A seed that resists the whole handful must still be refined.
  min_rounds: 1
  held_out: false
attack:
  cycles: 1
