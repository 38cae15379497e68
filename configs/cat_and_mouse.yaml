# Cat and Mouse: one network for both sides. This config makes the shipped baseline.
recipe: plain
game: cat_and_mouse
seed: 0
total_steps: 8_000_000
num_envs: 1024
threads: 1

network:
  policy: [256, 128]
  value: [128, 128]

ppo:
  n_steps: 16
  batch_size: 1024
  n_epochs: 1
  learning_rate: [3e-3, 2e-3, 5e-4, 3e-4, 5e-5]
  ent_coef: 0.002
  gamma: 1.0
  gae_lambda: 0.8

# Rewards alone leave a few lines that beat the cats, so the solver teaches first.
imitation: {agent: perfect, share: 0.5}

# A perfect mouse punishes every slip. The noise makes it try the lines that it would never choose.
opponents:
  - {agent: random, weight: [2, 0.5, 0.5, 0.5]}
  - {agent: self, weight: 0.2}
  - {agent: perfect, learner_seat: 1, noise: 0.4}
  - {agent: perfect, learner_seat: 1, noise: 0.1, weight: [0.5, 3, 3]}
self_play: {pool_size: 1}

evaluation:
  against:
    - {agent: random, opening_moves: 0}
    - {agent: perfect, opening_moves: 0}
  exact: true          # also ask whether any line at all beats the cats
  times: 30
  games: 1000
