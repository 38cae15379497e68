# PPO for a game with hidden information. It plays its current self with much entropy, which damps
# the cycles of self-play and leads near an equilibrium.
extends: payoffs
num_envs: 512
skip_forced: false

network: {policy: [128, 128], value: [128, 128]}

ppo:
  batch_size: 1024
  n_epochs: 2
  learning_rate: [3e-3, 1e-3, 0]
  ent_coef: [0.3, 0.15, 0.08]
  gae_lambda: 0.95

opponents: [self]
self_play: {snapshots: 0, pool_size: 1}
