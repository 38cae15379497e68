"""A game between people and agents, whatever shows it."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

from ludotheque.agents.base import Agent, ask_move
from ludotheque.core.game import Game
from ludotheque.core.record import Played, Record, play_move, result_of
from ludotheque.core.state import State
from ludotheque.play.hints import Hint, hint_for
from ludotheque.records.files import RecordFile
from ludotheque.review.judge import Judge, make_judge
from ludotheque.support.errors import InputError

HUMAN = "human"


class Session:
    """One game of `game` from `seed`, with an agent or a person in each of the `seats`.

    Hints name the move of the `adviser`, if there is one. A `file` is kept up to date.
    """

    def __init__(
        self,
        game: Game[Any],
        seed: int,
        seats: Sequence[Agent | None],  # None for a person
        adviser: Agent | None,
        file: RecordFile | None = None,
    ) -> None:
        self.game, self.seats = game, seats
        self.people = [seat for seat, agent in enumerate(seats) if agent is None]
        self.state = game.initial_state(seed)
        self.history: list[Played] = []
        self.stories: list[str] = []  # each move in words, with what it set off
        self._seed, self._adviser, self._file = seed, adviser, file
        self._opening = 0
        self._resumed: Record | None = None
        self._memory: dict[object, object] = {}  # what the agents keep about this game
        self.is_kept = file is not None  # whether it will be saved without asking

    def resume(self, record: Record) -> None:
        """Play the moves of a `record`."""
        for move in record.moves:
            self._play(move)
        self._opening, self._resumed = record.opening, record
        self._keep()

    @property
    def names(self) -> tuple[str, ...]:
        """Who sits in each seat."""
        return tuple(agent.name if agent else HUMAN for agent in self.seats)

    def position(self, moves: int) -> State:
        """The position after the first so many `moves`."""
        return self.history[moves].before if moves < len(self.history) else self.state

    def record(self) -> Record:
        """The game so far."""
        moves, resumed = tuple(played.move for played in self.history), self._resumed
        if resumed and resumed.moves == moves:  # its players, its tags and its result still hold
            seated = zip(self.seats, resumed.agents, strict=True)
            return replace(resumed, agents=tuple(it.name if it else name for it, name in seated))
        result = result_of(self.state)
        return Record(self.game, self._seed, self.names, moves, result, opening=self._opening)

    @property
    def needs_privacy(self) -> bool:
        """Whether people must take the screen in turns. Even their legal moves tell secrets."""
        return self.game.type.has_secrets and len(self.people) > 1

    @property
    def common_viewer(self) -> int | None:
        """Whose view anybody at the screen may see."""
        return self.people[0] if len(self.people) == 1 else None

    @property
    def awaits_agent(self) -> bool:
        """Whether the next move is an agent's."""
        return not self.state.is_over and self.state.current_player not in self.people

    def play(self, move: str) -> None:
        """Play a `move`, or raise InputError and change nothing."""
        self._play(move)
        self._keep()

    def _keep(self) -> None:
        """Save at every move, since a closed terminal or a kill leaves no time to."""
        if self.is_kept:
            with contextlib.suppress(InputError, OSError):  # the last save will report it
                self.save()

    def _play(self, move: str) -> None:
        played, self.state = play_move(self.state, move)
        self.history.append(played)
        effects = self.state.narrate()
        story = f"player_{played.player}: {played.move}"
        self.stories.append(f"{story} ({effects})" if effects else story)

    def _ask(self, agent: Agent, memory: dict[object, object] | None = None) -> str:
        past = [action for played in self.history for action in played.actions]
        return ask_move(agent, self.state, self.game.initial_state(self._seed), past, memory)

    def agent_move(self) -> str:
        """The whole move that the agent whose turn it is chooses."""
        agent = self.seats[self.state.current_player]
        assert agent is not None
        return self._ask(agent, self._memory)

    def play_agent(self) -> None:
        """Have the agent whose turn it is make a whole move."""
        self.play(self.agent_move())

    @cached_property
    def judge(self) -> Agent:
        """The agent that values moves where no solver knows."""
        return make_judge(None, self.game, trust=False)

    def hint(self) -> Hint:
        """What the adviser would play, and the best few moves as a search or a solver sees them."""
        if self.state.is_over:
            raise InputError("the game is over")
        hint = hint_for(Judge(self.judge), self.state)
        if self._adviser is None:
            return hint
        return hint._replace(move=self._ask(self._adviser), adviser=self._adviser.name)

    def undo(self) -> str:
        """Take back the last move of a person, and the replies to it."""
        if self.game.type.has_chance_or_secrets:
            raise InputError("no undo in this game: you would know the hidden cards and dice")
        for index in reversed(range(len(self.history))):
            played = self.history[index]
            if played.player in self.people:
                self.state = played.before
                del self.history[index:], self.stories[index:]
                self._memory.clear()
                self._opening = min(self._opening, index)
                self._keep()
                return f"took back {played.move}"
        raise InputError("there is no move to take back")

    def save(self, name: str = "") -> str:
        """Write the game so far: to a new file, or else to the one that it was first saved in."""
        file = self._file
        if name and not (file and file.is_named(name)):
            file = RecordFile(name, self.game)
        if file is None:
            names = (f"{self.game.name}-{number}.txt" for number in count(1))
            file = RecordFile(next(free for free in names if not os.path.lexists(free)), self.game)
        file.save([self.record()])
        self._file = self._file or file
        return f"saved to {file.path}"
