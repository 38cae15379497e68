# Dames with the leaflet's rules, against a random player: about a minute on two cores.
# Every key is in docs/training.md. Change one with, for example, --set ppo.gamma=0.97.
recipe: plain          # without this line, the keys left out would suit the game
game: dames
options: {}            # `ludotheque list` shows them
seed: 0
total_steps: 1_000_000 # actions of the learner
num_envs: 512          # games played at once

network:
  policy: [128, 128]
  value: [128, 128]

ppo:
  n_steps: 32          # for each game, between updates
  batch_size: 2048
  n_epochs: 3
  learning_rate: 1e-3

opponents: [random]

evaluation:
  against: [random]
  games: 400           # during training, to keep the best policy
  final_games: 1000    # at the end, on fresh seeds
