# AlphaZero for a game with payoffs, and with no chance and no hidden information.
# A discount would change what an amount is worth, and so which play is best.
extends: standard

alphazero:
  discount: 1.0
