"""Matchsticks: take one to three from a heap, and whoever takes the last one wins."""

from ludotheque.authoring import Bytes, Fields, Game, Paint, Rules, options, rule, win, write_bits

MOST_TAKEN, MOST_STICKS = 3, 20


class Heap(Fields):
    sticks: int


@rule
def begin(heap: Heap) -> None:
    heap.legal[0] = (1 << min(heap.sticks, MOST_TAKEN)) - 1
    if heap.sticks == 0:
        win(heap, 1 - heap.player)


def apply(heap: Heap, action: int) -> None:
    heap.sticks -= action + 1
    heap.player = 1 - heap.player
    begin(heap)


def observe(heap: Heap, player: int, out: Bytes) -> None:
    at = write_bits(out, 0, 1 << heap.sticks, MOST_STICKS + 1)
    out[at] = player == heap.player


def prefer(heap: Heap, action: int) -> float:
    return 1.0 if action + 1 == heap.sticks else 0.0


class Matchsticks(Game[Heap]):
    name = "matchsticks"
    own_options = {"sticks": options.integer(10, 1, MOST_STICKS, "the heap at the start")}
    rules = Rules(Heap, begin, apply, observe, prefer)
    opening_moves = 0

    def configure(self) -> None:
        self.players, self.num_actions, self.observation_size = 2, MOST_TAKEN, MOST_STICKS + 2

    def set_up(self, state: Heap) -> None:
        state.sticks = self.options["sticks"]

    def read_position(self, state: Heap, text: str) -> None:
        player, _, sticks = text.partition(":")
        state.player = options.whole_number("the player", player, 0, 1)
        state.sticks = options.whole_number("the heap", sticks, 0, MOST_STICKS)

    def write_position(self, state: Heap) -> str:
        return f"{state.player}:{state.sticks}"

    def action_text(self, state: Heap, action: int) -> str:
        return f"take {action + 1}"

    def board_text(self, state: Heap, viewer: int | None, paint: Paint) -> str:
        return "|" * state.sticks
