# Chinese Checkers for four, by self-play. This config makes the shipped baseline.
extends: chinese_checkers_3
options: {players: 4}
total_steps: 10_000_000
network: {policy: [64], local: [64, 32]}
imitation: {share: 0.08}
evaluation: {games: 2000}
