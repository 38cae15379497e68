# Dames with the leaflet's rules and the residual network: ten minutes on two cores.
# `heuristic` is met neither in training nor in evaluation, so that it remains a fair test.
recipe: plain
game: dames
max_minutes: 10
num_envs: 256
skip_forced: true

network:
  module: residual
  arguments: {channels: 24, blocks: 2}

# A convolution makes a step dear, and a teacher says more in a step than rewards do.
imitation: {agent: "alphabeta:3", share: 0.4}

ppo:
  n_steps: 16
  batch_size: 256
  n_epochs: 1
  learning_rate: [4e-3, 3e-3, 1e-3, 6e-4, 3e-4, 5e-5]
  ent_coef: 0.003
  gae_lambda: 0.85

opponents:
  - {agent: random, weight: 0.3}
  - {agent: "alphabeta:1", noise: 0.05, weight: 1}
  - {agent: "alphabeta:2", noise: 0.05, weight: 2}

starts:
  - {opening_moves: 4}

evaluation:
  against: [random, "alphabeta:2"]
  times: 8
  games: 200
