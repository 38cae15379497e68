# Chinese Checkers for two. This config makes the shipped master.
algorithm: alphazero
game: chinese_checkers
options: {players: 2, win_rule: filled}
total_steps: 9_000_000
threads: 1

alphazero:
  local: [64, 32]

starts:
  - {opening_moves: 0}
  - {opening_moves: 4, weight: 2}
  - {opening_moves: 8, weight: 2}
  - {opening_moves: 60, weight: 0.5} # scattered pegs
  # Trained on this rule alone, a losing side learns to block its rival's goal for ever.
  - {options: {win_rule: all}, opening_moves: 4, weight: [0, 0.6, 0.6]}

evaluation:
  against: [{agent: heuristic, search: 200}]
  times: 1
  games: 100
  final_games: 100
  rating: {games: 0, search: 200}
