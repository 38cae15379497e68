format: 1
algorithm: alphazero
game: solitaire
options: {goal: any, vacancy: d4, pegs: null, reward: sparse, position: null}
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
  prior_weight: 1.0
  exploration: 0.02
  heuristic_games: 2000
  endings: false
  patience: 12
  games: 8
  horizon: 16
  discount: 0.98
  td_lambda: 0.8
  buffer: 1000
  reuse: 5.0
  batch_size: 32
  learning_rate: [0.007, 0.0025, 0.0]
  weight_decay: 0.1
  conviction: 0.0
  value_weight: 4.0
  sparsity: 0.1
  trunk: [4]
  value_head: [4]
  policy_head: [4]
starts:
- options: {}
  weight: [1.0]
  opening_moves: 0
- options: {}
  weight: [1.0]
  opening_moves: 3
- options: {}
  weight: [1.0]
  opening_moves: 4
- options: {}
  weight: [1.0]
  opening_moves: 8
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
