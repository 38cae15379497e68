# Chinese Checkers for five. This config makes the shipped master.
extends: master_chinese_checkers_3
options: {players: 5}
total_steps: 6_000_000

starts:
  - {opening_moves: 0}
  - {opening_moves: 4, weight: 2}
  - {opening_moves: 8, weight: 2}
  - {opening_moves: 100, weight: 0.5}
  - {options: {win_rule: all}, opening_moves: 4, weight: [0, 0.6, 0.6]}
