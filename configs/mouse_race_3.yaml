# The Mouse Race for three. This config makes the shipped baseline.
extends: mouse_race_2
options: {players: 3}
