format: 1
algorithm: ppo
game: cat_and_mouse
options: {mouse_start: 30, position: null}
seed: 0
total_steps: 256
max_minutes: null
init: null
num_envs: 8
skip_forced: false
device: cpu
threads: 1
precision: float32
network:
  module: null
  policy: [4]
  value: [4]
  local: []
  activation: relu
  symmetric: false
ppo:
  n_steps: 16
  batch_size: 32
  n_epochs: 3
  learning_rate: [0.001]
  ent_coef: [0.01]
  gamma: 0.99
  gae_lambda: 0.95
  clip_range: 0.2
  vf_coef: 0.5
  max_grad_norm: 0.5
opponents:
- agent: self
  weight: [1.0]
  noise: 0.0
  learner_seat: null
prefer_hard: 1.0
rivalry: 0.0
self_play: {snapshots: 1, pool_size: 2}
imitation: {agent: heuristic, share: 0.0}
starts:
- options: {}
  weight: [1.0]
  opening_moves: 0
  file: null
  attack: null
evaluation:
  against:
  - agent: random
    options: {}
    opening_moves: null
    search: null
  times: 1
  games: 2
  final_games: 2
  sample: false
  keep: best
  exploitability: false
  exact: false
  rating: {games: null, opening_moves: null, search: null}
  exam: {positions: 0, search: null}
