"""Value iteration on every position of Cat and Mouse, checked against `ludotheque.solve`.

python examples/value_iteration.py [POSITION]
"""

import math
import sys

import numpy as np

import ludotheque

GAMMA = 0.9  # a discount makes the winner hurry and the loser delay
game = ludotheque.game("cat_and_mouse", position=sys.argv[1] if sys.argv[1:] else None)

# List the positions that can be reached, and the steps between them. An observation tells a
# position apart from all others, so it serves as the key.
states = [game.initial_state()]
numbers = {states[0].observe().tobytes(): 0}
actions, successors, first_steps = [], [], []
for state in states:  # which grows as we go
    first_steps.append(len(actions))
    for action in state.legal_actions():
        after = state.clone()
        after.apply(action)
        number = numbers.setdefault(after.observe().tobytes(), len(states))
        if number == len(states):
            states.append(after)
        actions.append(action)
        successors.append(number)
successors, first_steps = np.array(successors), np.array([*first_steps, len(actions)])
unfinished = np.flatnonzero(np.diff(first_steps))

# A value is for the player to act. The players alternate, so a successor's counts against us.
values = np.array([state.returns()[state.current_player] for state in states])
sweeps = 0
while True:
    backed_up = np.maximum.reduceat(-GAMMA * values[successors], first_steps[unfinished])
    if (backed_up == values[unfinished]).all():
        break
    values[unfinished], sweeps = backed_up, sweeps + 1
print(f"{len(states):,} positions, settled after {sweeps} sweeps")

sample = [0, *np.random.default_rng(0).choice(unfinished, 2000)]
for number in sample:
    value, solved = values[number], ludotheque.solve(states[number])
    learnt = "win" if value > 0 else "loss", round(math.log(abs(value), GAMMA))
    assert learnt == (solved.result, solved.distance), states[number]
    if number == 0:
        print(f"the start is a {learnt[0]} for the first player, in {learnt[1]} moves")
print(f"solve agrees on the result and the distance of all {len(sample):,} positions asked")


def trained(observations, masks):
    chosen = []
    for observation in observations:
        number = numbers[observation.tobytes()]
        first, end = first_steps[number : number + 2]
        chosen.append(actions[first + values[successors[first:end]].argmin()])
    return chosen


print(ludotheque.evaluate(game, [trained, "random"]))
