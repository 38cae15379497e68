game: solitaire
algorithm: alphazero
