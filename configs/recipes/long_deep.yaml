# The recipe `long`, with a teacher that goes on to look two of its own moves ahead.
# That costs several times as much, so it waits until the policy can tell it which moves to skip.
extends: long

alphazero:
  depth: [1, 1, 2, 2, 2, 2]
  breadth: [3.5, 2.8, 1.3, 1.3, 1.3, 1.3]
  margin: 0.015
