conveyor: 4
wake_on: [push:{branch}]
pool: {pool}
gates: {wait: 1s, on_silence: pass, notify: nobody}
stations:
  - station: {name}
    do: {command}
