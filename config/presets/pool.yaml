# The paper's flat pool: each round evaluates one guard and refines it into one child.
search:
  strategy: pool
  k: 1
  max_rounds: 3
  max_full_evals: 12
