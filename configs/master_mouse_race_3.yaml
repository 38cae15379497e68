# The Mouse Race for three. This config makes the shipped master.
extends: master_mouse_race
options: {players: 3}
