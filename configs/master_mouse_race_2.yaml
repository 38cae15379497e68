# The Mouse Race for two. This config makes the shipped master.
extends: master_mouse_race
options: {players: 2}
total_steps: 28_000_000
