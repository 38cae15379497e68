# PPO for a game that random play never ends, such as Chinese Checkers.
# A win alone would teach nothing, so the game's own shaping rewards each step.
extends: standard
shaping: true

ppo:
  ent_coef: [0.005, 0.001]
  gamma: 0.97
  gae_lambda: 0.8

opponents: [{agent: random, weight: 0.5}, self]

evaluation: {times: 5, games: 100, final_games: 400}
