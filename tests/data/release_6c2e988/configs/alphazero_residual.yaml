game: chinese_checkers
network: {module: residual, arguments: {channels: 2, blocks: 1}}
algorithm: alphazero
