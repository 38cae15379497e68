format: 1
algorithm: alphazero
game: cat_and_mouse
options: {mouse_start: random}
seed: 3
total_steps: 256
max_minutes: 2.5
init: null
device: cpu
threads: 1
network: {module: null}
alphazero:
  teacher: gumbel
  nodes: [8, 12]
  depth: 3
  breadth: 2
  margin: 0.1
  prior_weight: 0.9
  exploration: 0.05
  heuristic_games: 10
  endings: false
  patience: 6
  games: 16
  horizon: 8
  discount: 0.95
  td_lambda: 0.7
  buffer: 1_000
  reuse: 2
  batch_size: 32
  learning_rate: [5e-3, 1e-3]
  weight_decay: 0.02
  conviction: 0.2
  value_weight: 3
  sparsity: 0.2
  trunk: [8]
  value_head: [4]
  policy_head: [6]
starts: [{options: {}, weight: [1, 0], opening_moves: 2}, {}]
evaluation:
  against: [random, {agent: heuristic, options: {}, opening_moves: 1, search: 8}]
  times: 1
  games: 4
  final_games: 4
  exact: true
  rating: {games: 4, opening_moves: 2, search: "8:alphabeta"}
  exam: {positions: 8, search: 4}
