# Chinese Checkers for four. This config makes the shipped master.
algorithm: alphazero
game: chinese_checkers
options: {players: 4, win_rule: filled}
total_steps: 9_000_000
threads: 1
