# Chinese Checkers for two, by self-play. This config makes the shipped baseline.
recipe: plain
game: chinese_checkers
options:
  players: 2
  win_rule: filled     # under the leaflet's rule, one peg left at home blocks a win for ever
  reward: progress     # random play never finishes, so the win alone would teach nothing
  shaping_weight: 0.05
seed: 0
total_steps: 32_000_000
num_envs: 1024
threads: 1

network:
  policy: [128]
  local: [64, 32]      # a chain of hops looks the same anywhere on the board
  value: [192, 64]

# A network is slow to notice long chains of hops by trial and error. The heuristic points them out.
imitation: {agent: heuristic, share: 0.03}

ppo:
  n_steps: 16
  batch_size: 1024
  n_epochs: 1          # fresh games cost less than a second pass over old ones
  learning_rate: [2e-3, 1.3e-3, 9e-4, 6e-4, 3e-4, 3e-5]
  ent_coef: [0.003, 0.001]
  gamma: 0.97
  gae_lambda: 0.8

opponents:
  - {agent: random, weight: 0.3}
  - {agent: heuristic, weight: 6}
  - {agent: self, weight: 0.5}
self_play: {pool_size: 1}
rivalry: 0.1           # blocking wins games, but more of it makes them longer

starts:
  - {opening_moves: 4}
  - {opening_moves: 0, weight: 0.2}

evaluation:
  against: [random, heuristic]
