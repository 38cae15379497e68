# PPO for a game whose result is an amount, and which hides nothing.
# A discount would change what an amount is worth, and so which play is best.
extends: standard

ppo:
  gamma: 1
  gae_lambda: 0.9
