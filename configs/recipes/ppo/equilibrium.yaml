# PPO for a game with hidden information. It plays its current self. Much entropy damps the cycles
# of self-play, and the average of its weights lies near their centre, which is an equilibrium.
extends: payoffs
num_envs: 512
skip_forced: false
averaging: 0.2

network: {policy: [128, 64], value: [64, 64]}

ppo:
  batch_size: 1024
  learning_rate: [5e-3, 2.5e-3, 1.5e-3, 7e-4]
  ent_coef: [0.18, 0.09, 0.06]
  gae_lambda: 0.8

# The noise shows it the positions that its own play would never lead to.
opponents: [{agent: self, noise: 0.04}]
self_play: {snapshots: 0}
