# How `ludotheque exploit --method learn` trains where no master is shipped.
# It adds the game, the victim as the only opponent, and the minutes.
algorithm: ppo
recipe: plain # no self-play and no shaping
num_envs: 1024
threads: 1
precision: float32
network: {policy: [128, 64], value: [128, 64]}
ppo:
  n_steps: 16
  batch_size: 2048
  n_epochs: 2
  learning_rate: [3e-3, 1e-3, 0]
  ent_coef: [0.1, 0.02, 0] # a best response need not mix, but it must first try everything
  gamma: 1
  gae_lambda: 0.9
