"""A game between people and agents, whatever shows it, with its levels and hints."""

import contextlib
import inspect
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from ludotheque.agents import is_built_in, make_agent
from ludotheque.agents.base import Agent, ask_move
from ludotheque.agents.entrants import agent_warnings
from ludotheque.agents.live_games import HIDDEN_MOVE, seen_move
from ludotheque.agents.perfect import EquilibriumAgent, PerfectAgent
from ludotheque.agents.simple import NoisyAgent
from ludotheque.core.game import Game
from ludotheque.core.record import Played, Record, play_move, result_of
from ludotheque.core.state import State
from ludotheque.records.files import RecordFile
from ludotheque.render.frames import HIDDEN_WORDS
from ludotheque.review.judge import Judge, make_judge, paid_so_far
from ludotheque.support.errors import InputError
from ludotheque.support.files import shipped_folder

SHOWN = 3
_MOST_VALUED = 16  # with more legal moves, only those that the search favours are valued


class Hint(NamedTuple):
    """The `move` to play, and the `values` of the best few moves according to `judge`.

    `adviser` names the agent that chose the move, if the judge did not. If the judge is an
    equilibrium, `mix` says how often it plays each move.
    """

    move: str
    values: list[tuple[str, float]]
    judge: str
    adviser: str | None
    mix: dict[str, float]

    def lines(self) -> list[str]:
        """The hint as text."""
        width = max(len(move) for move, _ in self.values)
        advice = [f"{self.adviser} would play {self.move}"] if self.adviser else []
        rows = [
            f"  {move:<{width}}  {value:+z.2f}"
            + (f"  played {self.mix.get(move, 0):.0%} of the time" if self.mix else "")
            for move, value in self.values
        ]
        return [*advice, f"best moves by {self.judge}, with your expected reward:", *rows]


def hint_for(judge: Judge, state: State) -> Hint:
    """The best few moves in `state`, best first, as the `judge` sees them."""
    analyses = judge.analyses_for(state)
    # Of equal values, such as two wins, the judge's own choice comes first.
    weights = analyses.move_weights(state)
    favoured = [judge.best_line(state)[0], *weights, *state.legal_moves()]
    values = judge.move_values(state, list(dict.fromkeys(favoured))[:_MOST_VALUED])
    scale = state.game.type.return_scale
    best = sorted(values.items(), key=lambda each: -round(each[1] / scale, 2))[:SHOWN]
    mix = weights if isinstance(analyses.agent, EquilibriumAgent) else {}
    return Hint(best[0][0], best, analyses.agent.name, None, mix)


HUMAN = "human"


class Level(NamedTuple):
    """How many `positions` a level searches, and the share of its actions that are random."""

    positions: int
    slips: float


LEVELS = {
    "easy": Level(8, 0.4),
    "medium": Level(50, 0.12),
    "hard": Level(1000, 0.02),
    "full": Level(100_000, 0.0),
}
USUAL_LEVEL = "medium"


def search_at(level: str, game: Game[Any], seed: int) -> Agent:
    """Make the search of a level, with the game's master if it has one, or else its heuristic."""
    positions, slips = LEVELS[level]
    solver = game.solver()
    # Only full strength justifies the wait for a large table.
    if not (slips and solver and solver.is_whole and not solver.is_small):
        with contextlib.suppress(InputError):
            return make_agent(f"master@{positions}", game, seed)
    return make_agent(f"heuristic@{positions}", game, seed)


def agent_at(level: str, game: Game[Any], seed: int) -> Agent:
    """Make an opponent of a level: its search, with its share of random actions."""
    search, slips = search_at(level, game, seed), LEVELS[level].slips
    agent = NoisyAgent(search, slips) if slips else search
    agent.name = f"{level} ({search.name} with slips)" if slips else f"{level} ({search.name})"
    agent.policy = search.policy  # so that a warning about its rules can be given
    agent.seed(seed)
    return agent


def choice_of(name: str) -> str:
    """Return what was chosen for a seat that a record names: a level, or else that very name."""
    return next((level for level in LEVELS if name.startswith(f"{level} (")), name)


@dataclass(frozen=True)
class Roster:
    """Makes the player of a seat from a *choice*: `HUMAN`, a level or an agent's name.

    `named` are the agents on the command line. `sample` and `trust` are as in `make_agent`.
    """

    named: tuple[str, ...] = ()
    sample: bool | None = None
    trust: bool = False
    _names: dict[tuple[str, Game[Any]], str | None] = field(default_factory=dict, init=False)

    def make(self, choice: str, game: Game[Any], seed: int) -> Agent | None:
        """Make the agent for a choice, or return None for a person."""
        if choice == HUMAN:
            return None
        if self.is_level(choice):
            return agent_at(choice, game, seed)
        return make_agent(choice, game, seed, sample=self.sample, trust=self.trust)

    def is_level(self, choice: str) -> bool:
        """Return whether a choice is a level, and not a run folder that is named like one."""
        return choice in LEVELS and choice not in self.named

    def name_in(self, choice: str, game: Game[Any]) -> str | None:
        """Return the name under which a choice plays a game, or None if it cannot play it."""
        if (choice, game) not in self._names:
            try:
                agent = self.make(choice, game, 0)
                self._names[choice, game] = agent.name if agent else HUMAN
            except InputError:
                self._names[choice, game] = None
        return self._names[choice, game]

    def seating_of(self, record: Record, stand_in: str) -> list[str]:
        """Return the choices with which a recorded game goes on.

        No agent is loaded from a file or a module on a record's word, since it may run code. If the
        command line does not name it, `stand_in` takes its seat. In a record that calls nobody
        `HUMAN`, such as a tournament's PDN file, the unknown names are those of people.
        """
        named = {self.name_in(choice, record.game): choice for choice in self.named}

        def choice_for(name: str) -> str:
            choice = named.get(name, choice_of(name))
            is_safe = name in named or choice in (HUMAN, *LEVELS) or is_built_in(choice)
            if is_safe and self.name_in(choice, record.game):
                return choice
            return stand_in if HUMAN in record.agents else HUMAN

        return list(map(choice_for, record.agents))


def rules_markdown(game: Game[Any]) -> str:
    """Return the rules for a player: those in the game's page of the manual, or its docstring."""
    page = shipped_folder("docs") / "games" / f"{game.name}.md"
    if os.path.isfile(page) and (
        found := re.search(r"(?ms)^## Rules$(.*?)^## ", page.read_text("utf-8"))
    ):
        return found[1].strip()
    return inspect.cleandoc(game.__doc__ or "This game's author has not written its rules down.")


def result_line(state: State) -> str:
    """Say how a finished game came out: who won, or what each player was paid."""
    game = state.game
    if game.type.has_payoffs:
        seats = range(game.players)
        return ", ".join(f"player_{seat} gets {paid_so_far(state, seat):+g}" for seat in seats)
    if game.solo and not state.is_truncated:
        return "lost" if state.winner is None else "solved"
    return state.status_text()


class Session:
    """One game, with an agent or a person in each seat.

    `seating` has a choice of the `roster` for each seat. `start` is the seed of a new game, or a
    record to go on from. A record without names takes those of the seats.
    """

    def __init__(
        self, game: Game[Any], start: int | Record, seating: Sequence[str], roster: Roster
    ) -> None:
        if len(seating) != game.players:
            raise InputError(f"{game.name} has {game.players} seats here, not {len(seating)}")
        self.game, self.seating = game, seating
        self.seed = seed = start.seed if isinstance(start, Record) else start
        self.seats = [roster.make(each, game, seed + seat) for seat, each in enumerate(seating)]
        self.names = tuple(agent.name if agent else HUMAN for agent in self.seats)
        self.people = [seat for seat, agent in enumerate(self.seats) if agent is None]
        self.warnings = agent_warnings(game, [agent for agent in self.seats if agent])
        self.adviser: Agent | None = None  # whose move a hint names
        self.tags: dict[str, str] = {}  # for its record
        self.state = game.initial_state(seed)
        self.history: list[Played] = []
        self.is_kept = False  # whether it is saved after every move
        self._file: RecordFile | None = None
        self._number = 1  # its place in that file
        self._opening = 0
        self._resumed: Record | None = None
        self._memory: dict[object, object] = {}  # what the agents keep about this game
        self._hidden: dict[tuple[int, int | None], bool] = {}
        if isinstance(start, Record):
            self._resume(replace(start, agents=start.agents or self.names))
        for agent in self.seats:
            if isinstance(agent, PerfectAgent) and not self._resumed:
                agent.check_start()

    def _resume(self, record: Record) -> None:
        for move in record.moves:
            self.play(move)
        self._opening, self._resumed = record.opening, record
        for former, choice, name in zip(record.agents, self.seating, self.names, strict=True):
            if choice != HUMAN and former not in (name, HUMAN) and not self.state.is_over:
                self.warnings.append(
                    f"{choice} plays in place of {former}, which the command line does not name"
                )

    def keep_in(self, file: RecordFile, number: int) -> None:
        """Save it after every move from now on, as the game of this number in a file."""
        self._file, self._number, self.is_kept = file, number, True

    def position(self, moves: int) -> State:
        """Return the position after the first so many moves."""
        return self.history[moves].before if moves < len(self.history) else self.state

    def record(self) -> Record:
        """Return the game so far. If it was resumed by other players, tags name the former ones."""
        moves, resumed = tuple(played.move for played in self.history), self._resumed
        tags = {**(resumed.tags if resumed else {}), **self.tags}
        if resumed and resumed.moves == moves:  # its players and its declared result still hold
            return replace(resumed, tags=tags)
        for seat, former in enumerate(resumed.agents if resumed else ()):
            if resumed and former != self.names[seat]:
                tags[f"player_{seat} up to move {len(resumed.moves)}"] = former
        result, opening = result_of(self.state), self._opening
        return Record(self.game, self.seed, self.names, moves, result, opening=opening, tags=tags)

    @property
    def needs_privacy(self) -> bool:
        """Whether people must take the screen in turns. Even their legal moves are private."""
        return self.game.type.has_secrets and len(self.people) > 1

    @property
    def common_viewer(self) -> int | None:
        """Whose view anybody at the screen may see."""
        return self.people[0] if len(self.people) == 1 else None

    @property
    def awaits_agent(self) -> bool:
        """Whether the next move is an agent's."""
        return not self.state.is_over and self.state.current_player not in self.people

    def is_hidden(self, index: int, viewer: int | None) -> bool:
        """Return whether the game hides a move of the history from the seat `viewer`."""
        if not self.game.type.has_secrets:
            return False
        if (index, viewer) not in self._hidden:  # such a game has no undo, so an answer holds
            self._hidden[index, viewer] = seen_move(self.history[index], viewer) == HIDDEN_MOVE
        return self._hidden[index, viewer]

    def seen(self, index: int, viewer: int | None) -> Played | None:
        """Return a move if the viewer may know it. After the end, anybody may have the record."""
        is_known = self.state.is_over or not self.is_hidden(index, viewer)
        return self.history[index] if is_known else None

    def told(self, viewer: int | None, first: int = 0) -> list[int]:
        """Return the indices of the moves that a viewer is told of, from `first` on.

        A player's hidden moves in a row count as one, since their number is hidden too.
        """

        def goes_on(index: int) -> bool:
            is_same = index and self.history[index - 1].player == self.history[index].player
            return bool(is_same) and not (self.seen(index - 1, viewer) or self.seen(index, viewer))

        return [index for index in range(first, len(self.history)) if not goes_on(index)]

    def story(self, index: int, viewer: int | None, notation: Callable[[str], str] = str) -> str:
        """Tell a move of the history to the seat `viewer`, with what it set off."""
        seen, effects = self.seen(index, viewer), self.position(index + 1).narrate()
        move = notation(seen.move) if seen else HIDDEN_WORDS
        story = f"player_{self.history[index].player}: {move}"
        return f"{story} ({effects})" if effects else story

    def play(self, move: str) -> None:
        """Play a move, or raise InputError and change nothing."""
        played, self.state = play_move(self.state, move)
        self.history.append(played)
        self._keep()

    def _keep(self) -> None:
        """Save at every move, since a closed terminal or a kill leaves no time to."""
        if self.is_kept:
            with contextlib.suppress(InputError, OSError):  # the last save will report it
                self.save()

    def _ask(self, agent: Agent, memory: dict[object, object] | None = None) -> str:
        past = [action for played in self.history for action in played.actions]
        return ask_move(agent, self.state, self.game.initial_state(self.seed), past, memory)

    def agent_move(self) -> str:
        """Ask the agent whose turn it is for a whole move."""
        agent = self.seats[self.state.current_player]
        assert agent is not None
        return self._ask(agent, self._memory)

    @cached_property
    def judge(self) -> Agent:
        """The agent that values moves where no solver knows."""
        return make_judge(None, self.game, trust=False)

    def hint(self) -> Hint:
        """Return the best few moves, as the judge sees them, and what the adviser would play."""
        if self.state.is_over:
            raise InputError("the game is over")
        hint = hint_for(Judge(self.judge), self.state)
        if self.adviser is None:
            return hint
        return hint._replace(move=self._ask(self.adviser), adviser=self.adviser.name)

    def undo(self) -> Played:
        """Take back the last move of a person, and the replies to it. Return that move."""
        if self.game.type.has_chance_or_secrets:
            raise InputError("no undo in this game: you would know the hidden cards and dice")
        for index in reversed(range(len(self.history))):
            played = self.history[index]
            if played.player in self.people:
                self.state = played.before
                del self.history[index:]
                self._memory.clear()
                self._opening = min(self._opening, index)
                self._keep()
                return played
        raise InputError("there is no move to take back")

    def save(self, name: str = "") -> str:
        """Write the game so far: to a new file, or else to the one that it was first saved in."""
        file = self._file
        if name and not (file and file.is_named(name)):
            file = RecordFile(name, self.game)
        if file is None:
            names = (f"{file_stem(self.game)}-{number}.txt" for number in count(1))
            file = RecordFile(next(free for free in names if not os.path.lexists(free)), self.game)
        file.update({self._number: self.record()})
        self._file = self._file or file
        return f"saved to {file.path}"


def file_stem(game: Game[Any]) -> str:
    """Return a game's name without the slashes and colons that a file's name cannot hold."""
    return re.sub(r"[^\w-]+", "_", game.name)
