# PPO on the game of connect_four.py, against a random player. Run it from this folder.
format: 1
game: connect_four:ConnectFour
total_steps: 1_500_000
num_envs: 1024
threads: 1

network:
  policy: [128, 128]
  value: [128, 64]
  symmetric: true

ppo:
  n_steps: 16
  batch_size: 1024
  n_epochs: 1
  learning_rate: [3e-3, 2e-3, 0]
  gamma: 0.95
  gae_lambda: 0.8

opponents: [random]
starts: [{opening_moves: 0}, {opening_moves: 4}]  # evaluations begin with random moves too

evaluation:
  against: [random]
  games: 400
  final_games: 1000
