# The recipe `standard`, for two players and no chance.
# A shallow search punishes a blunder at once, which a beginner's own snapshots do not.
extends: standard

opponents:
  - {agent: random, weight: [1, 0.1, 0.1, 0.1]}
  - {agent: "alphabeta:2", noise: 0.1, weight: 2}
  - self
