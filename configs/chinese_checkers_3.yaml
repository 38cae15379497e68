# Chinese Checkers for three, by self-play. This config makes the shipped baseline.
extends: chinese_checkers
options: {players: 3}
total_steps: 12_000_000
network: {policy: [256, 128], local: [], value: [128, 64]}
imitation: {share: 0.15}
rivalry: 0.7 # slowing the others down is worth nearly as much as advancing
evaluation: {against: [heuristic], games: 1000}
