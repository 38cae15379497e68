# AlphaZero for a game with payoffs, and with no chance and no secrets.
# A discount would change what an amount is worth, and so which play is best.
recipe: standard

alphazero:
  discount: 1.0
