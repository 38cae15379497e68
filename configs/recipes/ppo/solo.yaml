# PPO for one player who collects payoffs.
extends: payoffs

ppo:
  n_epochs: 2
  ent_coef: [0.05, 0.01, 0]

opponents: [random] # there is no seat for one
