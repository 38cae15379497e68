format: 1
algorithm: alphazero
game: chinese_checkers
options: {players: 3, pegs: 3, win_rule: all, max_turns: 20, first_player: player_0,
  reward: sparse, shaping_weight: 0.05, shaping_discount: 1.0, position: null}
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
  depth: 1
  breadth: 3.5
  margin: 0.01
  prior_weight: 1.0
  exploration: 0.005
  heuristic_games: 1000
  endings: false
  patience: 12
  games: 8
  horizon: 16
  discount: 0.99
  td_lambda: 0.75
  buffer: 1000
  reuse: 2.0
  batch_size: 32
  learning_rate: [0.004, 0.0015, 0.0]
  weight_decay: 0.05
  conviction: 0.0
  value_weight: 25.0
  sparsity: 0.04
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
  rating: {games: 2, opening_moves: null, search: 200}
  exam: {positions: 0, search: null}
