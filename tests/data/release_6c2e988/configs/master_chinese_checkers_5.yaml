# Chinese Checkers for five. This config makes the shipped master.
algorithm: alphazero
game: chinese_checkers
options: {players: 5, win_rule: filled}
total_steps: 6_000_000
threads: 1
