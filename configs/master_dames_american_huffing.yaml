# Dames with the American rules and huffing. This config makes the shipped master.
extends: master_dames
options: {rules: american, huffing: true}
total_steps: 6_000_000

alphazero:
  buffer: 500_000
  learning_rate: [6e-3, 2e-3, 0]
  weight_decay: 0.05
  trunk: [512]

starts: [{opening_moves: 0}, {opening_moves: 3}, {opening_moves: 4}, {opening_moves: 8}]
evaluation: {times: 1}
