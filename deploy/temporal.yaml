# Temporal's dynamic config. A search has few, long activities: one partition keeps
# a task queue in order, and quicker polling shortens each step.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
history.transferProcessorMaxPollRPS:
  - value: 500
# The check would call home.
frontend.enableServerVersionCheck:
  - value: false
