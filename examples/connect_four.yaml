# PPO on the game of connect_four.py, against a random player. Run it from this folder.
format: 1
game: connect_four:ConnectFour
total_steps: 1_000_000
num_envs: 512

network:
  policy: [128, 128]
  value: [128, 128]
  symmetric: true

ppo:
  n_steps: 32
  batch_size: 2048
  n_epochs: 3
  learning_rate: 1e-3

opponents: [random]

evaluation:
  against: [random]
  games: 400
  final_games: 1000
