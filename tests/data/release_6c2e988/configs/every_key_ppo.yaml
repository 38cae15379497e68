format: 1
algorithm: ppo
game: chinese_checkers
options: {players: 2, pegs: 3}
seed: 3
total_steps: 5_000
max_minutes: 2.5
init: runs/earlier
num_envs: 8
skip_forced: true
device: cpu
threads: 1
precision: float32
network: {module: null, policy: [8, 4], value: [6], local: [], activation: tanh, symmetric: true}
ppo:
  n_steps: 4
  batch_size: 16
  n_epochs: 2
  learning_rate: lin_3e-4
  ent_coef: [0.02, 0.001]
  gamma: 0.9
  gae_lambda: 0.7
  clip_range: [0.3, 0.1]
  vf_coef: 0.4
  max_grad_norm: 0.6
opponents: [random, self, {agent: heuristic, weight: [0, 2], noise: 0.1, learner_seat: 1}]
prefer_hard: 2
rivalry: 0.25
self_play: {snapshots: 3, pool_size: 2}
imitation: {agent: "alphabeta:1", share: 0.2}
starts: [{options: {}, weight: [1, 0], opening_moves: 2}, {}]
evaluation:
  against: [random, {agent: heuristic, options: {max_turns: 30}, opening_moves: 1, search: 8}]
  times: 2
  games: 6
  final_games: 8
  exact: false
  rating: {games: 4, opening_moves: 2, search: "8:alphabeta"}
  exam: {positions: 0, search: 4}
