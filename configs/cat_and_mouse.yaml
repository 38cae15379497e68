# Cat and Mouse: one network for both sides. This config makes the shipped baseline.
format: 1
game: cat_and_mouse
seed: 0
total_steps: 12_000_000
num_envs: 1024
threads: 1

network:
  policy: [128, 128]
  value: [128, 128]

ppo:
  n_steps: 16
  batch_size: 1024
  n_epochs: 1
  learning_rate: [2e-3, 1.5e-3, 2e-4]
  ent_coef: [0.03, 0.003]
  gamma: 0.99
  gae_lambda: 0.8

# A perfect mouse punishes every slip. The noise makes it try the lines that it would never choose.
opponents:
  - {agent: random, weight: [2, 1]}
  - {agent: heuristic, noise: 0.2}
  - {agent: perfect, noise: 0.3, weight: [0.5, 2]}
  - {agent: perfect, weight: [0, 1]}
  - {agent: self}
self_play: {pool_size: 2}

evaluation:
  against:
    - {agent: random, opening_moves: 0}
    - {agent: heuristic, opening_moves: 0}
  exact: true          # also ask whether any line at all beats the cats
  times: 30
  games: 1000
