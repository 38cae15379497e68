"""Random games that try out a hosted game before it is trusted.

They are seeded and counted, never timed, so that every process comes to the same verdict.
"""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ludotheque.hosted.positions import CHANCE, Host, Position, line_of, line_text
from ludotheque.support.errors import InputError

_MOST_GAMES, _FEWEST_GAMES = 100, 2
MOST_STEPS = 600  # in one game, and after which no further game is begun
_STARTS = 300


class MoverView(NamedTuple):
    """What the seat that is to act is shown."""

    mover: int
    choices: tuple[int, ...]
    observation: bytes


class RandomGame(NamedTuple):
    """A game's `seed`, the `numbers` that were played, and the `returns` that they led to."""

    seed: int
    numbers: list[int]
    returns: list[float]
    trace: list[tuple[MoverView, list[float]]]
    """The mover's view and the returns, at the start and after each number."""

    @property
    def paid_early(self) -> bool:
        """Whether anybody was paid before the last number."""
        return any(any(returns) for _, returns in self.trace[:-1])


def _look(position: Position) -> tuple[MoverView, list[float]]:
    mover = position.mover
    if mover == CHANCE:
        return MoverView(mover, (), b""), []
    observation = position.observation(max(mover, 0)).tobytes()
    return MoverView(mover, tuple(position.choices()), observation), list(position.returns())


def _follow(position: Position, numbers: Sequence[int]) -> Iterator[tuple[MoverView, list[float]]]:
    """The trace of a position as it plays these numbers, for as long as they are legal."""
    yield _look(position)
    for number in numbers:
        if number not in position.choices():
            return
        position.apply(number)
        yield _look(position)


def random_games(host: Host, most_steps: int = MOST_STEPS) -> list[RandomGame]:
    """Play some random games. An exception in one is told the line that led to it."""
    games, rng, position = list[RandomGame](), random.Random(0), None
    while len(games) < _FEWEST_GAMES or (
        len(games) < _MOST_GAMES and sum(len(each.numbers) for each in games) < most_steps
    ):
        seed, numbers = len(games) * host.draws_seed, list[int]()
        try:
            position = host.start(seed, position)
            trace = [_look(position)]
            while (choices := position.choices()) and len(numbers) < most_steps:
                numbers.append(rng.choice(choices))
                position.apply(numbers[-1])
                trace.append(_look(position))
        except Exception as error:
            error.add_note(f"in {host.name}, on the line {line_text(line_of(seed, numbers))!r}")
            raise
        games.append(RandomGame(seed, numbers, trace[-1][1] or [0.0] * host.players, trace))
    return games


def require_replay(host: Host, games: Sequence[RandomGame]) -> None:
    """Refuse a game that goes otherwise when it is played again from its seed.

    Two games are replayed at a time, turn about, which shows a generator that they share.
    """
    positions: list[Position | None] = [None, None]
    for pair in zip(games[::2], games[1::2], strict=False):
        started = [
            host.start(game.seed, spare) for game, spare in zip(pair, positions, strict=True)
        ]
        replays = [_follow(each, game.numbers) for each, game in zip(started, pair, strict=True)]
        for step in range(max(len(game.trace) for game in pair)):
            for game, replay in zip(pair, replays, strict=True):
                if step < len(game.trace) and next(replay, None) != game.trace[step]:
                    raise InputError(
                        f"{host.name} cannot be hosted: it does not replay from its seed. With the "
                        f"seed {game.seed} and the same {step} actions, it went differently. All "
                        "its chance, an opponent's included, must come from a generator of its "
                        "own that reset seeds"
                    )
        positions = [*started]


def copies_are_true(host: Host, games: Sequence[RandomGame]) -> bool:
    """Whether a copy, made halfway through a game, plays on as the original then does too."""
    for game in games[:_FEWEST_GAMES]:
        half = len(game.numbers) // 2
        original = host.replay(host.start(game.seed), game.numbers[:half])
        try:
            for position in (original.copy(), original):
                if [*_follow(position, game.numbers[half:])] != game.trace[half:]:
                    return False
        except Exception:  # an environment may hold anything, such as a window or a process
            return False
    return True


def _parts_from(game: RandomGame, twin: Position, first: int) -> bool:
    """Whether a twin that looks like the game at some step goes otherwise on the same action."""
    before = None
    for own, other in zip(game.trace[first:], _follow(twin, game.numbers[first:]), strict=False):
        if before is not None:
            gains = [now - then for now, then in zip(own[1], before[0], strict=True)]
            its_gains = [now - then for now, then in zip(other[1], before[1], strict=True)]
            if own[0] != other[0] or any(
                abs(a - b) > 1e-6 * (1 + abs(a)) for a, b in zip(gains, its_gains, strict=True)
            ):
                return True
        before = (own[1], other[1]) if own[0] == other[0] else None
    return False


def sign_of_hidden_information(host: Host, games: Sequence[RandomGame]) -> str | None:
    """What random games show that the player to act cannot see, if they show anything.

    With perfect information and no chance, an observation and an action decide what comes next.
    """
    rng, twin = random.Random(0), None
    for game in games:
        twin = host.start(game.seed, twin)
        twin.reseed(rng.getrandbits(31))
        if _parts_from(game, twin, 0):
            return "the same actions from the same start end differently, so it has chance"
        twin = host.start(game.seed + len(games), twin)
        if _parts_from(game, twin, 0):
            return "what follows an observation and an action depends on the seed"
        step = rng.randrange(len(game.numbers)) if game.numbers else 0
        if others := [each for each in game.trace[step][0].choices if each != game.numbers[step]]:
            twin = host.replay(
                host.start(game.seed, twin), [*game.numbers[:step], rng.choice(others)]
            )
            if _parts_from(game, twin, step + 1):
                return "an earlier action matters, though the player to act cannot see it"
    seen: dict[MoverView, list[bytes]] = {}
    for seed in range(_STARTS if host.players > 1 else 0):
        twin = host.start(seed, twin)
        views = [twin.observation(seat).tobytes() for seat in range(host.players)]
        if seen.setdefault(_look(twin)[0], views) != views:
            return "two deals look the same to the first player, and different to another"
    return None


def has_one_start(host: Host) -> bool:
    """Whether the player to act is shown the same start, whatever the seed."""
    position = host.start(0)
    first = _look(position)
    return all(_look(position := host.start(seed, position)) == first for seed in range(_STARTS))
