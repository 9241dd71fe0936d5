conveyor: 4
wake_on: [push:{branch}]
pool: {pool}
stations:
  - station: {name}
    do: {command}
