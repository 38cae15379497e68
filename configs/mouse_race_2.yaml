# The Mouse Race for two. This config makes the shipped baseline.
extends: mouse_race
options: {players: 2}
total_steps: 28_000_000
imitation: {share: 0.125}
ppo:
  learning_rate: [5e-3, 1e-3, 8e-4, 6e-4, 5e-4, 4e-4, 2.5e-4, 1.2e-4, 1e-5]
opponents: [random, {agent: heuristic, weight: 8}]
evaluation: {against: [heuristic], times: 4}
