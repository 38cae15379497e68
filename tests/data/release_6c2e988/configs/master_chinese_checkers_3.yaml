# Chinese Checkers for three. This config makes the shipped master.
algorithm: alphazero
game: chinese_checkers
options: {players: 3, win_rule: filled}
total_steps: 8_000_000
threads: 1
