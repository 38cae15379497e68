# The Mouse Race for two. This config makes the shipped master.
algorithm: alphazero
game: mouse_race
options: {players: 2}
total_steps: 28_000_000
threads: 1

# Luck would decide between its policies, so the last is kept.
evaluation: {against: random, times: 1}
