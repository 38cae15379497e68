"""Small games, and agents that use their past, for the tests of the exact methods."""

import random

import ludotheque
from ludotheque.authoring import (
    Bytes,
    Fields,
    Game,
    Rules,
    award,
    draw,
    end_without_winner,
    rule,
    win,
    write_bits,
)


class Road(Fields):
    at: int


@rule
def begin_road(road: Road) -> None:
    road.legal[0] = 0b11


def walk(road: Road, action: int) -> None:
    road.at += action
    if action == 0 or road.at == 30:
        award(road, 0, (1000.0 if action else 1.0) * draw(road, 2))
        end_without_winner(road)


def see_road(road: Road, player: int, out: Bytes) -> None:
    write_bits(out, 0, 1 << road.at, 31)


class Jackpot(Game[Road]):
    """Stopping pays 0 or 1 by a coin, and 30 steps without stopping pay 0 or 1,000."""

    name, solo, opening_moves = "jackpot", True, 0
    rules = Rules(Road, begin_road, walk, see_road)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 1, 2, 31

    def read_position(self, state, text):
        state.at = int(text)

    def write_position(self, state):
        return str(state.at)


class GetsTired(ludotheque.Agent):
    """It walks five steps and then stops."""

    def act(self, state):
        memory = self.game_memory(state)
        memory["steps"] = memory.get("steps", 0) + 1
        return int(memory["steps"] <= 5)


class DecidesOnce(ludotheque.Agent):
    """It tosses a coin at the start, and then either walks all the way or stops after a step."""

    def __init__(self, game):
        super().__init__(game)
        self.rng = random.Random(0)

    def act(self, state):
        memory = self.game_memory(state)
        if not memory:
            memory["walks"] = self.rng.random() < 0.5
            return 1
        return int(memory["walks"])


class Pile(Fields):
    left: int


@rule
def begin_pile(pile: Pile) -> None:
    pile.legal[0] = (1 << min(pile.left, 2)) - 1
    if pile.left == 0:
        win(pile, 1 - pile.player)


def take(pile: Pile, action: int) -> None:
    pile.left -= action + 1
    pile.player = 1 - pile.player
    begin_pile(pile)


def see_pile(pile: Pile, player: int, out: Bytes) -> None:
    write_bits(out, 0, 1 << pile.left, 8)


class Sticks(Game[Pile]):
    """Take one or two sticks from seven. Whoever takes the last one wins."""

    name, opening_moves = "sticks", 0
    rules = Rules(Pile, begin_pile, take, see_pile)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 2, 2, 8

    def set_up(self, state):
        state.left = 7

    def read_position(self, state, text):
        state.player, state.left = map(int, text.split(":"))

    def write_position(self, state):
        return f"{state.player}:{state.left}"


def best_take(state):
    """It leaves a multiple of three."""
    return max(state.observe().argmax() % 3, 1) - 1


class OneBlindSpot(ludotheque.Agent):
    """It plays Sticks perfectly, except after one line of four moves."""

    def act(self, state):
        return best_take(state) ^ (self.moves_so_far(state) == ["0", "0", "1", "0"])
