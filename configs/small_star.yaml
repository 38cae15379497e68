# The small star, which is solved, so that the exam can follow the run.
algorithm: alphazero
game: chinese_checkers
options: {pegs: 3, win_rule: filled}
total_steps: 3_000_000

alphazero:
  nodes: [60, 200]
  depth: 100
  margin: 0.01         # a loser can stall, and only exact play gets past that
  discount: 0.97
  td_lambda: 0.85
  exploration: 0.05

starts: [{opening_moves: 0}, {opening_moves: 1}, {opening_moves: 2}, {opening_moves: 4}]

evaluation:
  against: [{agent: heuristic, search: 50}]
  times: 4
  games: 200
  final_games: 400
  rating: {search: 200}
  exam: {positions: 1000, search: 200}
