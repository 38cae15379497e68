game: chinese_checkers
options: {players: 3}
algorithm: alphazero
