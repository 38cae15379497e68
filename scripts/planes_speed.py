"""Times `game.planes` on a batch against a copy of its output. Arguments name other games."""

import sys
import timeit
from functools import partial

import ludotheque
from ludotheque.games import GAMES
from ludotheque.support.text import format_table

_SIZES = (256, 1024, 4096)
_TYPES = (("int8", "int8"), ("int8", "float32"), ("float32", "float32"))


def _ratio(name: str, size: int, given: str, wanted: str) -> str:
    batch = ludotheque.batch(name, size)
    observations = batch.reset(seed=0).observation.astype(given)
    planes = partial(batch.game.planes, observations, wanted)
    times = [min(timeit.repeat(each, number=3, repeat=15)) for each in (planes, planes().copy)]
    return f"{times[0] / times[1]:.2f}"


if __name__ == "__main__":
    rows = [
        [name, f"{given} to {wanted}", *(_ratio(name, size, given, wanted) for size in _SIZES)]
        for name in sys.argv[1:] or GAMES
        for given, wanted in _TYPES
    ]
    print(format_table(["game", "types", *map(str, _SIZES)], rows, left=2))
