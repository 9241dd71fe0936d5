# The tree search on the adaptive schedule, which spends trials where they tell most.
search:
  schedule: adaptive
