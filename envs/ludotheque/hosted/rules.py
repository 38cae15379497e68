"""The compiled rules of every hosted game, and the Python function that they call.

The kernels are the same as for any game. They are compiled once for each size of state, and not
for each game.
"""

import hashlib
import struct
import weakref
from bisect import bisect
from collections import OrderedDict
from collections.abc import Callable, Sequence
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
)
from ludotheque.jit.callback import call_python, set_callback
from ludotheque.jit.compiler import Observation, large_rule, rule
from ludotheque.jit.fields import MAX_PLAYERS, NOBODY, Fields, FloatRow, IndexRow, IntRow, layout
from ludotheque.support.errors import InputError, RulesError

SEEDS = 1 << 31
_SEALED = line_of(-1)  # in place of the seed, before the digest of a `SeatView`
_LENGTH_BITS = 20  # the low bits of a reply from Python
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
    """A hosted game's state. `rules_for` gives `legal` and `line` their lengths."""

    host: int  # the key of its `Bridge`
    seeds: int  # how many seeds `deal` chooses among
    room: int  # the length of the line at which a game is truncated
    totals: Annotated[FloatRow, MAX_PLAYERS]  # the returns, as the game last gave them
    probability: float  # of the outcome that is being drawn
    length: int  # of the line
    line: Annotated[IndexRow, 8]


@rule
def _call(state: HostedFields, operation: int, argument: int) -> int:
    """Call Python, and note the line's new length. It returns the answer that `_settle` takes."""
    reply = call_python((state.host, operation, argument, state.line[: state.length], state))
    state.length = reply & ((1 << _LENGTH_BITS) - 1)
    return reply >> _LENGTH_BITS


@large_rule
def _settle(state: HostedFields, answer: int) -> None:
    """Draw the outcomes of chance, pay the players, and end the game if it is over.

    The `answer` is the seat to act, how the game ended, or MAX_PLAYERS plus the number of outcomes.
    """
    while answer > MAX_PLAYERS and state.length < state.room:
        outcomes = answer - MAX_PLAYERS
        drawn = draw_weighted(state, outcomes)
        if drawn == UNSETTLED:
            return
        answer = _call(state, _DRAW, drawn)
        weigh_outcome(state, outcomes, state.probability)
        state.probability = 0.0
    for seat in range(state.players):
        award(state, seat, state.totals[seat] - state.returns[seat])
    if answer == TERMINATED:
        end_without_winner(state)
        state.winner = _sole_leader(state)
    elif answer == TRUNCATED or state.length >= state.room:
        truncate(state)
    else:
        state.player = answer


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
    seed = draw(state, state.seeds)
    for index in range(SEED_BYTES):
        state.line[index] = (seed >> 8 * index) & 0xFF


def _begin(state: HostedFields) -> None:
    _settle(state, _call(state, _BEGIN, 0))


def _apply(state: HostedFields, action: int) -> None:
    _settle(state, _call(state, _APPLY, action))


def _observe(state: HostedFields, player: int, out: Observation) -> None:
    call_python((state.host, _OBSERVE, player, state.line[: state.length], out))
    for seat in range(state.players):
        out[len(out) - state.players + seat] = seat == player


def _resample(state: HostedFields, player: int) -> None:
    _call(state, _RESAMPLE, draw(state, SEEDS) * MAX_PLAYERS + player)


def _position_hash(state: HostedFields) -> int:
    key = 0
    for index in range(state.length):
        key = scramble(key + state.line[index] + 1)
    return key


def _moves_left(state: HostedFields) -> int:
    return state.room - state.length


@cache
def _sized_rules(actions: int, line_bytes: int) -> Rules[Any]:
    # Redeclaring a field keeps its place. The seed, and a last step that overshoots, take 8 more.
    rows = {"legal": Annotated[IntRow, actions // 64], "line": Annotated[IndexRow, line_bytes + 8]}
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
        line = _SEALED + digest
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
    if not line.startswith(_SEALED):
        return None
    if line not in _views:
        raise InputError("this state was handed to an agent too long ago; keep its observation")
    return _views[line]


class Bridge:
    """Carries out the compiled rules' operations for one `host`, on the bytes of a state.

    It can be found by its `key` for as long as a game holds it.
    """

    def __init__(self, host: Host, key: int) -> None:
        self.host, self.key, self.rules = host, key, rules_for(host)
        fields: Any = layout(self.rules.fields).fields
        self._line_at, self._totals_at = fields["line"][1], fields["totals"][1]
        self._probability_at, legal_at = fields["probability"][1], fields["legal"][1]
        self._mask_bytes = -(-host.num_actions // 8)
        self._legal = slice(legal_at, legal_at + self._mask_bytes)
        self._pack_totals = struct.Struct(f"{host.players}d").pack_into
        _bridges[key] = weakref.ref(self)

    @staticmethod
    def find(key: int) -> "Bridge | None":
        """The bridge with this key, if this process has one."""
        return _bridges[key]() if key in _bridges else None

    def _write_legal(self, state: memoryview, actions: Sequence[int]) -> None:
        bits = bytearray(self._mask_bytes)
        for action in actions:
            bits[action >> 3] |= 1 << (action & 7)
        state[self._legal] = bits

    def _reply(self, state: memoryview, line: bytes, position: Position) -> int:
        """Write a position into a state, and return what `_call` unpacks."""
        answer, first, length = position.mover, self._line_at, len(line)
        state[first : first + length] = line
        if answer >= 0:
            if not (actions := position.legal_actions()):
                raise RulesError(f"{self.host.name} goes on, but its mover has no legal action")
            self._write_legal(state, actions)
        if answer == CHANCE:
            answer = MAX_PLAYERS + len(position.chance_outcomes())
        elif answer < 0 or self.host.pays_during_play:
            self._pack_totals(state, self._totals_at, *position.returns())
        return answer << _LENGTH_BITS | length

    def _begin(self, _: int, line: bytes, state: memoryview) -> int:
        return self._reply(state, line, self.host.position(line))

    def _apply(self, action: int, line: bytes, state: memoryview) -> int:
        if line.startswith(_SEALED):
            raise InputError(
                f"actions cannot be tried out in {self.host.name}: {self.host.why_no_copies}"
            )
        line, position = self.host.after(line, action)
        return self._reply(state, line, position)

    def _draw(self, drawn: int, line: bytes, state: memoryview) -> int:
        outcomes = self.host.position(line).chance_outcomes()
        if drawn < 0:
            running = [*accumulate(probability for _, probability in outcomes)]
            fraction = (-1 - drawn) / (1 << FRACTION_BITS)
            drawn = bisect(running, fraction * running[-1], hi=len(running) - 1)
        outcome, probability = outcomes[drawn]
        struct.pack_into("d", state, self._probability_at, probability)
        return self._reply(state, *self.host.after(line, outcome))

    def _observe(self, seat: int, line: bytes, out: memoryview) -> int:
        if line.startswith(_SEALED) and (view := view_of(line)):
            if seat != view.seat:
                raise InputError(f"this state holds only what player_{view.seat} sees")
            entries = view.observation
        else:
            entries = self.host.position(line).observation(seat).tobytes()
        out[: len(entries)] = entries
        return 0

    def _resample(self, seed_and_seat: int, line: bytes, state: memoryview) -> int:
        host, (seed, seat) = self.host, divmod(seed_and_seat, MAX_PLAYERS)
        if not host.type.has_secrets or line.startswith(_SEALED):
            return len(line)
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
        padded = other.ljust(len(line), b"\0")
        state[self._line_at : self._line_at + len(padded)] = padded
        self._write_legal(state, legal)
        return len(other)

    operations = _begin, _apply, _draw, _observe, _resample


_bridges: dict[int, Callable[[], Any]] = {}


def _serve(key: int, operation: int, argument: int, line: bytes, memory: memoryview) -> int:
    """The one function that the compiled rules call."""
    bridge = _bridges[key]()
    try:
        with bridge.host.lock:
            return Bridge.operations[operation](bridge, argument, line, memory)
    except Exception as error:
        if not line.startswith(_SEALED):
            played = f", at the action {argument}" if operation == _APPLY else ""
            error.add_note(f"in {bridge.host.name}, after the line {line_text(line)!r}{played}")
        raise


set_callback(_serve)
