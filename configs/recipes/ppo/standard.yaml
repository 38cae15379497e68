# PPO for a game such as Dames, which hides nothing, and which random play ends with a winner.
# The other recipes build on this one. Keys that no recipe sets are in docs/training.md.
total_steps: 1_000_000
num_envs: 512
skip_forced: true

network: {policy: [192, 96], value: [96, 32]}

ppo:
  n_steps: 8
  batch_size: 512
  n_epochs: 1 # fresh games cost less than a second pass over old ones
  learning_rate: [4e-3, 2e-3, 1e-4]
  ent_coef: [0.22, 0.1, 0.03] # with less, self-play soon repeats a few games
  gamma: 0.95
  gae_lambda: 0.5 # trusting the critic shows which move was the blunder

opponents:
  - {agent: random, weight: [1, 0.2, 0.2, 0.2]}
  - {agent: self, noise: 0.05}
self_play: {snapshots: 100, pool_size: 1}

evaluation: {games: 200}
