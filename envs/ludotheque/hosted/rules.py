"""The compiled rules of every hosted game, and the Python function that they call.

The kernels are the same as for any game. They are compiled once for each size of state, and not
for each game.
"""

import hashlib
import struct
import weakref
from bisect import bisect
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Annotated, Any

from ludotheque.core.chance import (
    FRACTION_BITS,
    UNSETTLED,
    draw,
    draw_weighted,
    scramble,
    weigh_outcome,
)
from ludotheque.core.flow import award, end_without_winner, truncate
from ludotheque.core.rules import Rules
from ludotheque.hosted.positions import (
    CHANCE,
    LONGEST_LINE,
    MAX_ACTIONS,
    SEED_BYTES,
    TERMINATED,
    TRUNCATED,
    Host,
    Position,
    line_of,
    line_text,
    seed_of,
)
from ludotheque.jit.callback import call_python, set_callback
from ludotheque.jit.compiler import Observation, large_rule, rule
from ludotheque.jit.fields import MAX_PLAYERS, NOBODY, Fields, FloatRow, IndexRow, IntRow, layout
from ludotheque.support.errors import InputError, RulesError

SEEDS = 1 << 31
_SEALED = -1  # in place of the seed, where the rest of the line is the digest of a `SeatView`
_KEPT_VIEWS = 16_384
# The most actions and the longest line of each size of state. Nearly all games have the first two.
_SIZES = (
    (1024, 512),
    (16_384, 4096),
    (16_384, 16_384),
    (MAX_ACTIONS, 4096),
    (16_384, LONGEST_LINE),
    (MAX_ACTIONS, LONGEST_LINE),
)
_BEGIN, _APPLY, _DRAW, _OBSERVE, _RESAMPLE = range(5)


class HostedFields(Fields):
    """A hosted game's state. `rules_for` gives `legal` and `steps` their lengths."""

    host: int  # its key in `HOSTS`
    seeds: int  # how many seeds `deal` chooses among
    room: int  # the length at which a game is truncated
    totals: Annotated[FloatRow, MAX_PLAYERS]  # the returns, as the game last gave them
    probability: float  # of the last outcome of chance
    length: int  # of `steps`
    seed: int
    steps: Annotated[IndexRow, 8]  # with the seed before it, this is the line


@rule
def _call(state: HostedFields, operation: int, argument: int) -> int:
    return call_python((state.host, operation, argument, state.length, state))


@large_rule
def _settle(state: HostedFields, answer: int) -> None:
    """Draw the outcomes of chance, pay the players, and end the game if it is over.

    The `answer` from Python is the number of outcomes, 0 at a player's turn, or how the game ended.
    """
    while answer > 0 and state.length < state.room:
        outcomes, drawn = answer, draw_weighted(state, answer)
        if drawn == UNSETTLED:
            return
        answer = _call(state, _DRAW, drawn)
        weigh_outcome(state, outcomes, state.probability)
    for seat in range(state.players):
        award(state, seat, state.totals[seat] - state.returns[seat])
    if answer == TERMINATED:
        end_without_winner(state)
        state.winner = _sole_leader(state)
    elif answer == TRUNCATED or state.length >= state.room:
        truncate(state)


@rule
def _sole_leader(state: HostedFields) -> int:
    leader, is_tied = 0, state.players == 1
    for seat in range(1, state.players):
        if state.totals[seat] > state.totals[leader]:
            leader, is_tied = seat, False
        elif state.totals[seat] == state.totals[leader]:
            is_tied = True
    return NOBODY if is_tied else leader


def _deal(state: HostedFields) -> None:
    state.seed = draw(state, state.seeds)


def _begin(state: HostedFields) -> None:
    _settle(state, _call(state, _BEGIN, 0))


def _apply(state: HostedFields, action: int) -> None:
    _settle(state, _call(state, _APPLY, action))


def _observe(state: HostedFields, player: int, out: Observation) -> None:
    call_python((state.host, _OBSERVE, player, state.length, state, out))
    for seat in range(state.players):
        out[len(out) - state.players + seat] = seat == player


def _resample(state: HostedFields, player: int) -> None:
    _call(state, _RESAMPLE, draw(state, SEEDS) * MAX_PLAYERS + player)


def _position_hash(state: HostedFields) -> int:
    key = scramble(state.seed)
    for index in range(state.length):
        key = scramble(key + state.steps[index] + 1)
    return key


def _moves_left(state: HostedFields) -> int:
    return state.room - state.length


@cache
def _sized_rules(actions: int, line_bytes: int) -> Rules[Any]:
    # Redeclaring a field keeps its place. The last step of a line may overshoot the room by 4.
    rows = {"legal": Annotated[IntRow, actions // 64], "steps": Annotated[IndexRow, line_bytes + 8]}
    fields = type(f"Hosted{actions}x{line_bytes}", (HostedFields,), {"__annotations__": rows})
    return Rules(
        fields,
        _begin,
        _apply,
        _observe,
        deal=_deal,
        resample=_resample,
        position_hash=_position_hash,
        moves_left=_moves_left,
        real_observations=True,
    )


def rules_for(host: Host) -> Rules[Any]:
    """The rules with the smallest state that is large enough for a game."""
    return next(
        _sized_rules(actions, line_bytes)
        for actions, line_bytes in _SIZES
        if host.num_actions <= actions and host.longest_line <= line_bytes
    )


@dataclass(frozen=True)
class SeatView:
    """All that one seat sees of a position whose hidden information cannot be drawn again.

    An agent is handed a *sealed* state, which has the digest of its view in place of the line.
    """

    seat: int
    observation: bytes
    action_names: tuple[tuple[int, str], ...]
    text: str | None

    def keep(self) -> bytes:
        """Remember this view for a while, and return the line of a state that is sealed with it."""
        digest = hashlib.blake2b(repr(self).encode(), digest_size=16).digest()
        line = line_of(_SEALED) + digest
        _views.pop(line, None)
        _views[line] = self
        if len(_views) > _KEPT_VIEWS:
            _views.popitem(last=False)
        return line

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.keep()


_views: OrderedDict[bytes, SeatView] = OrderedDict()


def view_of(line: bytes) -> SeatView | None:
    """The view that a sealed state's line stands for, or None if the line is not sealed."""
    if seed_of(line) != _SEALED:
        return None
    if line not in _views:
        raise InputError("this state was handed to an agent too long ago; keep its observation")
    return _views[line]


class Bridge:
    """Carries out the compiled rules' operations for one `host`, on the bytes of a state."""

    def __init__(self, host: Host, key: int) -> None:
        self.host, self.key, self.rules = host, key, rules_for(host)
        fields: Any = layout(self.rules.fields).fields
        self._at: dict[str, int] = {name: fields[name][1] for name in fields}
        self._line_at = self._at["seed"]
        self._mask_bytes = -(-host.num_actions // 8)
        self._pack_totals = struct.Struct(f"{host.players}d").pack_into
        self.operations: tuple[Callable[..., int], ...] = (
            self._begin,
            self._apply,
            self._draw,
            self._observe,
            self._resample,
        )
        HOSTS[key] = self

    def line(self, state: memoryview, length: int) -> bytes:
        """The line of a state, whose `steps` have this length."""
        return state[self._line_at : self._line_at + SEED_BYTES + length].tobytes()

    def write_line(self, state: memoryview, line: bytes) -> None:
        """Store a line in a state whose line is no longer."""
        state[self._line_at : self._line_at + len(line)] = line
        _pack_integer(state, self._at["length"], len(line) - SEED_BYTES)

    def _write_legal(self, state: memoryview, actions: Any) -> None:
        bits = bytearray(self._mask_bytes)
        for action in actions:
            bits[action >> 3] |= 1 << (action & 7)
        first = self._at["legal"]
        state[first : first + len(bits)] = bits

    def _report(self, state: memoryview, line: bytes, position: Position) -> int:
        """Write a position into a state, and return the answer that `_settle` takes."""
        self.write_line(state, line)
        mover = position.mover
        if mover == CHANCE:
            return len(position.chance_outcomes())
        if mover < 0 or self.host.pays_during_play:
            self._pack_totals(state, self._at["totals"], *position.returns())
        if mover < 0:
            return mover
        if not (actions := position.legal_actions()):
            raise RulesError(f"{self.host.name} goes on, but player_{mover} has no legal action")
        _pack_integer(state, self._at["player"], mover)
        self._write_legal(state, actions)
        return 0

    def _begin(self, state: memoryview, line: bytes, _: int) -> int:
        return self._report(state, line, self.host.position(line))

    def _apply(self, state: memoryview, line: bytes, action: int) -> int:
        if line[SEED_BYTES - 1]:  # only a sealed line has a negative seed
            raise InputError(
                f"actions cannot be tried out in {self.host.name}: {self.host.why_no_copies}"
            )
        return self._report(state, *self.host.after(line, action))

    def _draw(self, state: memoryview, line: bytes, drawn: int) -> int:
        outcomes = self.host.position(line).chance_outcomes()
        if drawn < 0:
            running = [*accumulate(probability for _, probability in outcomes)]
            fraction = (-1 - drawn) / (1 << FRACTION_BITS)
            drawn = bisect(running, fraction * running[-1], hi=len(running) - 1)
        outcome, probability = outcomes[drawn]
        struct.pack_into("d", state, self._at["probability"], probability)
        return self._report(state, *self.host.after(line, outcome))

    def _observe(self, state: memoryview, line: bytes, seat: int, out: memoryview) -> int:
        if line[SEED_BYTES - 1] and (view := view_of(line)):
            if seat != view.seat:
                raise InputError(f"this state holds only what player_{view.seat} sees")
            entries = view.observation
        else:
            entries = self.host.position(line).observation(seat).tobytes()
        out[: len(entries)] = entries
        return 0

    def _resample(self, state: memoryview, line: bytes, seed_and_seat: int) -> int:
        host, (seed, seat) = self.host, divmod(seed_and_seat, MAX_PLAYERS)
        if not host.type.has_secrets or view_of(line):
            return 0
        if host.type.can_search:
            other = host.resampled(line, seat, seed)
            position = host.position(other)
            legal = position.legal_actions() if position.mover >= 0 else ()
        else:
            position = host.position(line)
            legal = position.legal_actions() if position.mover == seat else ()
            names = tuple(position.action_names().items()) if legal else ()
            observation = position.observation(seat).tobytes()
            other = SeatView(seat, observation, names, position.text(seat)).keep()
        state[self._line_at : self._line_at + len(line)] = bytes(len(line))
        self.write_line(state, other)
        self._write_legal(state, legal)
        return 0


_pack_integer = struct.Struct("q").pack_into
HOSTS: weakref.WeakValueDictionary[int, Bridge] = weakref.WeakValueDictionary()


def _serve(
    key: int, operation: int, argument: int, length: int, state: memoryview, *out: memoryview
) -> int:
    """The one function that the compiled rules call."""
    bridge = HOSTS[key]
    line = bridge.line(state, length)
    try:
        with bridge.host.lock:
            return bridge.operations[operation](state, line, argument, *out)
    except Exception as error:
        if seed_of(line) != _SEALED:
            played = f", at the action {argument}" if operation == _APPLY else ""
            error.add_note(f"in {bridge.host.name}, after the line {line_text(line)!r}{played}")
        raise


set_callback(_serve)
