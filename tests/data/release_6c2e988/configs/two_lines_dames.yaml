game: dames
algorithm: alphazero
