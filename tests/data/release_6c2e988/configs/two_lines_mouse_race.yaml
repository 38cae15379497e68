game: mouse_race
algorithm: alphazero
