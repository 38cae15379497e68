# AlphaZero for a hosted game.
extends: standard
total_steps: 300_000

alphazero:
  nodes: 16
  games: 128
  discount: 1.0
  reuse: 12
  batch_size: 256
  buffer: 100_000
