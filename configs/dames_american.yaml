# Dames with the American rules, by self-play. This config makes the shipped baseline.
extends: dames
options: {rules: american}
