# Chinese Checkers for five, by self-play. This config makes the shipped baseline.
extends: chinese_checkers_4
options: {players: 5}
total_steps: 14_000_000
