# Solitaire, ending on the centre. This config makes the shipped baseline.
recipe: plain
game: solitaire
options: {goal: centre, reward: dense}
seed: 0
total_steps: 12_000_000
num_envs: 1024
threads: 1

network:
  policy: [256, 256]
  value: [256, 128]
  symmetric: true      # what is learnt on a position holds for its eight images

ppo:
  n_steps: 16
  batch_size: 1024
  n_epochs: 1          # fresh games cost less than a second pass over old ones
  learning_rate: [2e-3, 1.5e-3, 1e-4]
  ent_coef: [0.02, 0.002]
  gamma: 1.0
  gae_lambda: 0.8

# The standard start alone would only be memorised. Small solvable starts teach the endings first.
starts:
  - {weight: 0.15}
  - {options: {pegs: [3, 12]}, weight: [1, 0.1, 0.1, 0.1]}
  - {options: {pegs: [13, 22]}, weight: [0.3, 1, 1, 1]}

evaluation:
  against:
    - {}
    - {options: {pegs: 16}}
  times: 20
  games: 1000
