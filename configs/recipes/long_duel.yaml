# The recipe `long`, for two players.
# Both players' actions count towards a return, so a return must reach back over more of them.
extends: long

alphazero:
  td_lambda: 0.92
  heuristic_games: 3000
  value_weight: 15
