format: 1
algorithm: alphazero
game: mouse_race
options: {players: 2, layout: null, max_turns: 200, position: null}
seed: 0
total_steps: 256
max_minutes: null
init: null
device: cpu
threads: 1
network: {module: null}
alphazero:
  teacher: gumbel
  nodes: [8]
  depth: 100
  breadth: 3.5
  margin: 0.08
  prior_weight: 0.7
  exploration: 0.1
  heuristic_games: 100000
  endings: false
  patience: 12
  games: 8
  horizon: 16
  discount: 1.0
  td_lambda: 0.3
  buffer: 1000
  reuse: 1.5
  batch_size: 32
  learning_rate: [0.003, 0.001, 0.0]
  weight_decay: 0.05
  conviction: 0.0
  value_weight: 10.0
  sparsity: 0.01
  trunk: [2]
  value_head: [4]
  policy_head: [4]
starts:
- options: {}
  weight: [1.0]
  opening_moves: 0
evaluation:
  against:
  - agent: heuristic
    options: {}
    opening_moves: null
    search: null
  times: 1
  games: 2
  final_games: 2
  exact: false
  rating: {games: 2, opening_moves: null, search: null}
  exam: {positions: 0, search: null}
