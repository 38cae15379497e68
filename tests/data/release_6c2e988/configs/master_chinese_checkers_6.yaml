# Chinese Checkers for six. This config makes the shipped master.
algorithm: alphazero
game: chinese_checkers
options: {players: 6, win_rule: filled}
total_steps: 14_000_000
threads: 1

# One game in six is a win, so fresh games teach more than old ones.
alphazero: {reuse: 1.5, batch_size: 1024}
