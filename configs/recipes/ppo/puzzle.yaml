# PPO for one player who only wins or loses, as in Solitaire. A win is rare, so shaping helps.
extends: solo
shaping: true

ppo:
  gae_lambda: 0.8
