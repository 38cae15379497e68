# How `ludotheque exploit --method learn` trains where a master is shipped.
# It adds the game, the victim as the only opponent, and the minutes.
algorithm: alphazero
init: master
alphazero:
  teacher: gumbel
  nodes: 16
  learning_rate: [1e-3, 5e-4, 0] # low, so as not to lose what the master knows
