game: chinese_checkers
algorithm: alphazero
