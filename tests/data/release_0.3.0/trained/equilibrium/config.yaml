format: 2
algorithm: ppo
game: openspiel:kuhn_poker
options: {players: null, has_payoffs: null, position: null}
seed: 0
total_steps: 256
max_minutes: null
init: null
device: cpu
threads: 1
network:
  module: null
  policy: [4]
  value: [4]
  local: []
  activation: relu
  symmetric: false
opponents:
- agent: self
  weight: [1.0]
  noise: 0.04
  learner_seat: null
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
  sample: true
  keep: best
  exploitability: auto
  attack_minutes: 0.0
  exact: false
  rating: {games: null, opening_moves: null, search: null}
  exam: {positions: 0, search: null}
num_envs: 8
skip_forced: false
precision: float32
ppo:
  n_steps: 16
  batch_size: 32
  n_epochs: 1
  learning_rate: [0.005, 0.0025, 0.0015, 0.0007]
  ent_coef: [0.18, 0.09, 0.06]
  gamma: 1.0
  gae_lambda: 0.8
  clip_range: 0.2
  vf_coef: 0.5
  max_grad_norm: 0.5
prefer_hard: 1.0
rivalry: 0.0
shaping: false
averaging: 0.2
self_play: {snapshots: 0, pool_size: 1}
imitation: {agent: heuristic, share: 0.0}
