# PPO for a game whose result is an amount, and which hides nothing.
# A discount would change what an amount is worth, and so which play is best.
extends: standard
num_envs: 256

ppo:
  n_steps: 16
  ent_coef: [0.1, 0.03, 0.01]
  gamma: 1
  gae_lambda: 0.9
