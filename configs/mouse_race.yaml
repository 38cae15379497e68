# The Mouse Race for four. This config makes the shipped baseline.
recipe: plain
game: mouse_race
options: {players: 4}
seed: 0
total_steps: 50_000_000
num_envs: 2048
threads: 1
skip_forced: true      # two steps in three offer no choice

network:
  policy: [96, 64]
  local: [32, 16]      # a good square for the STOP or the trap looks the same anywhere on the track
  value: [96, 32]

# Luck drowns most of what a choice is worth. So the learner first copies the heuristic,
# and PPO then improves on that in large, careful steps.
imitation: {agent: heuristic, share: 0.25}

ppo:
  n_steps: 16
  batch_size: 2048
  n_epochs: 1
  learning_rate: [6e-3, 3e-3, 7e-4, 6e-4, 5e-4, 4e-4, 2.5e-4, 1.2e-4, 1e-5]
  ent_coef: 0.003
  gamma: 1.0
  gae_lambda: 0.3

opponents:
  - {agent: random}
  - {agent: heuristic, weight: 20}

evaluation:
  against: [random, heuristic]
  sample: false
  times: 2
  games: 40_000
  final_games: 20_000
