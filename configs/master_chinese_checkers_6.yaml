# Chinese Checkers for six. This config makes the shipped master.
algorithm: alphazero
game: chinese_checkers
options: {players: 6, win_rule: filled}
recipe: long_deep
total_steps: 16_000_000
threads: 1

alphazero:
  local: [64, 32]

starts:
  - {opening_moves: 0}
  - {opening_moves: 4, weight: 2}
  - {opening_moves: 8, weight: 2}
  - {opening_moves: 120, weight: 0.5} # scattered pegs
  # Trained on this rule alone, a losing side learns to block its rival's goal for ever.
  - {options: {win_rule: all}, opening_moves: 4, weight: [0, 0.6, 0.6]}

evaluation: {times: 1, games: 100, final_games: 100, rating: {games: 0}}
