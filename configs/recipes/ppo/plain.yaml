# PPO against `random`, with the keys' own defaults whatever the game. It is a base to build on.
starts: [{}]
evaluation: {against: [random], exploitability: false}
