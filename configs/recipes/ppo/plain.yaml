# PPO against `random`, with the keys' own defaults whatever the game. It is a base to build on.
network: {symmetric: false}
starts: [{}]
evaluation: {against: [random], exploitability: false}
