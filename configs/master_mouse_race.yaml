# The Mouse Race for four. This config makes the shipped master.
algorithm: alphazero
game: mouse_race
options: {players: 4}
total_steps: 7_000_000
threads: 1

# Luck would decide between its policies, so the last is kept.
evaluation: {against: random, times: 1, sample: false, exploitability: false}
