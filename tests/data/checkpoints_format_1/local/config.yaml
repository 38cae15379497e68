format: 1
game: mouse_race
options: {players: 2, layout: null, max_turns: 200, position: null}
seed: 0
total_steps: 512
num_envs: 16
skip_forced: false
device: cpu
threads: 1
precision: float32
network:
  policy: [1]
  value: [1]
  local: [2]
  activation: tanh
  symmetric: false
ppo:
  n_steps: 16
  batch_size: 64
  n_epochs: 3
  learning_rate: [0.004, 0.002]
  ent_coef: [0.01]
  gamma: 0.99
  gae_lambda: 0.95
  clip_range: 0.2
  vf_coef: 0.5
  max_grad_norm: 0.5
opponents:
- agent: random
  weight: [1.0]
  noise: 0.0
  learner_seat: null
prefer_hard: 1.0
rivalry: 0.0
self_play: {snapshots: 20, pool_size: 5}
imitation: {agent: heuristic, share: 0.0}
starts:
- options: {}
  weight: [1.0]
  opening_moves: 0
evaluation:
  against:
  - agent: random
    options: {}
    opening_moves: null
  times: 1
  games: 4
  final_games: 4
  exact: false
