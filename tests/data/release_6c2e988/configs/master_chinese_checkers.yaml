# Chinese Checkers for two. This config makes the shipped master.
algorithm: alphazero
game: chinese_checkers
options: {players: 2, win_rule: filled}
total_steps: 14_000_000
threads: 1
