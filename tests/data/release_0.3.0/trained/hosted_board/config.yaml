format: 2
algorithm: alphazero
game: openspiel:connect_four
options: {columns: 5, egocentric_obs_tensor: null, rows: 4, x_in_row: null, has_payoffs: null,
  position: null}
seed: 0
total_steps: 256
max_minutes: null
init: null
device: cpu
threads: 1
network:
  module: residual
  arguments: {channels: 2, blocks: 1, pooling: true}
opponents:
- agent: self
  weight: [1.0]
  noise: 0.0
  learner_seat: null
starts:
- options: {}
  weight: [1.0]
  opening_moves: 0
  file: null
  attack: null
- options: {}
  weight: [1.0]
  opening_moves: 3
  file: null
  attack: null
- options: {}
  weight: [1.0]
  opening_moves: 4
  file: null
  attack: null
- options: {}
  weight: [1.0]
  opening_moves: 8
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
  attack_minutes: 0.0
  exact: false
  rating: {games: null, opening_moves: null, search: null}
  exam: {positions: 0, search: null}
alphazero:
  teacher: gumbel
  nodes: [8]
  exploration: 0.02
  heuristic_games: 2000
  patience: 12
  games: 8
  horizon: 16
  prior_weight: 1.0
  discount: 1.0
  td_lambda: 0.9
  buffer: 1000
  reuse: 4.0
  batch_size: 32
  learning_rate: [0.005, 0.003, 0.0]
  weight_decay: 0.1
  conviction: 0.0
  value_weight: 2.0
