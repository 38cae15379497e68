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
  exploration: 0.02
  heuristic_games: 2000
  patience: 12
  games: 8
  horizon: 16
  prior_weight: 1.0
  discount: 0.98
  td_lambda: 0.8
  buffer: 1000
  reuse: 5.0
  batch_size: 32
  learning_rate: [0.007, 0.0025, 0.0]
  weight_decay: 0.1
  conviction: 0.0
  value_weight: 4.0
  trunk: [4]
  value_head: [4]
  policy_head: [4]
  local: []
  sparsity: 0.1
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
  - agent: heuristic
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
