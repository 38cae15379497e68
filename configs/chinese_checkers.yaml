# Chinese Checkers for two, by self-play. This config makes the shipped baseline.
format: 1
game: chinese_checkers
options:
  players: 2
  win_rule: filled     # under the leaflet's rule, one peg left at home blocks a win for ever
  reward: progress     # random play never finishes, so the win alone would teach nothing
  shaping_weight: 0.05
seed: 0
total_steps: 16_000_000
num_envs: 1024
threads: 1

network:
  policy: [256, 128]
  value: [128, 64]
  symmetric: true      # what is learnt on a position holds for its mirror image

ppo:
  n_steps: 16
  batch_size: 1024
  n_epochs: 1          # fresh games cost less than a second pass over old ones
  learning_rate: [1.5e-3, 1e-3, 5e-5]
  ent_coef: [0.01, 0.001]
  gamma: 0.97
  gae_lambda: 0.85

opponents:
  - {agent: random, weight: 0.3}
  - {agent: heuristic, noise: 0.03, weight: 3}
  - {agent: self, weight: 1}
self_play: {pool_size: 2}

evaluation:
  against: [random, heuristic]
