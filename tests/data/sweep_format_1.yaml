total_steps: 512
num_envs: 16
threads: 1
precision: float32
ppo:
  n_steps: 16
  batch_size: 64
  learning_rate: [0.004, 0.002]
evaluation: {times: 2, games: 10, final_games: 20}
game: cat_and_mouse
network:
  policy: [2]
  value: [2]
