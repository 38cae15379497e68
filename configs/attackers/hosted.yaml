# How `ludotheque exploit --method learn` trains in a hosted game. Its steps are dear, so each
# update takes fewer of them and learns more from each.
extends: from_scratch.yaml
num_envs: 128
ppo: {batch_size: 512, n_epochs: 4}
