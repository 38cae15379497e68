# Chinese Checkers for three. This config makes the shipped master.
extends: master_chinese_checkers
options: {players: 3}
recipe: long_deep
total_steps: 4_000_000
