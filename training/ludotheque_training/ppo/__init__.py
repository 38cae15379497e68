"""The PPO learner, on Stable-Baselines3."""
