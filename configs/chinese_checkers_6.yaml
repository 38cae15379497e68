# Chinese Checkers for six, by self-play. This config makes the shipped baseline.
extends: chinese_checkers_4
options: {players: 6}
total_steps: 16_000_000
