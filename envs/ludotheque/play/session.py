"""A game between people and agents, whatever shows it."""

import os
from collections.abc import Sequence
from itertools import count
from typing import Any

from ludotheque.agents.base import Agent
from ludotheque.core.game import Game
from ludotheque.core.record import Played, Record, play_move, result_of
from ludotheque.core.state import State
from ludotheque.records.files import RecordFile
from ludotheque.support.errors import InputError

HUMAN = "human"


def _chosen_move(agent: Agent, state: State) -> str:
    after, actions = state.clone(), list[int]()
    while not actions or after.fields.mid_move:
        actions.append(agent.act(after))
        after.apply(actions[-1])
    return state.game.move_text(state.fields, actions)


class Session:
    def __init__(
        self,
        game: Game[Any],
        seed: int,
        seats: Sequence[Agent | None],  # None for a person
        adviser: Agent,
        file: RecordFile | None = None,
    ) -> None:
        self.game, self.seats = game, seats
        self.people = [seat for seat, agent in enumerate(seats) if agent is None]
        self.state = game.initial_state(seed)
        self.history: list[Played] = []
        self.stories: list[str] = []  # each move in words, with what it set off
        self._seed, self._adviser, self._file = seed, adviser, file
        self._opening = 0
        self.is_kept = file is not None  # whether it will be saved without asking

    def resume(self, record: Record) -> None:
        for move in record.moves:
            self.play(move)
        self._opening = record.opening

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(agent.name if agent else HUMAN for agent in self.seats)

    @property
    def needs_privacy(self) -> bool:
        """Whether people must take the screen in turns. Even their legal moves tell secrets."""
        return self.game.has_dice and len(self.people) > 1

    @property
    def common_viewer(self) -> int | None:
        """Whose view anybody at the screen may see."""
        return self.people[0] if len(self.people) == 1 else None

    @property
    def awaits_agent(self) -> bool:
        return not self.state.is_over and self.state.current_player not in self.people

    def play(self, move: str) -> None:
        played, self.state = play_move(self.state, move)
        self.history.append(played)
        effects = self.state.narrate()
        self.stories.append(
            f"player_{played.player}: {played.move}" + f" ({effects})" * bool(effects)
        )

    def play_agent(self) -> None:
        agent = self.seats[self.state.current_player]
        assert agent is not None
        self.play(_chosen_move(agent, self.state))

    def hint(self) -> tuple[str, str]:
        """A move, and the sentence that offers it."""
        if self.state.is_over:
            raise InputError("the game is over")
        move = _chosen_move(self._adviser, self.state)
        return move, f"{self._adviser.name} would play {move}"

    def undo(self) -> str:
        """Take back the last move of a person, and the replies to it."""
        if self.game.has_dice:
            raise InputError("no undo in this game: you would know the hidden cards and dice")
        for index in reversed(range(len(self.history))):
            played = self.history[index]
            if played.player in self.people:
                self.state = played.before
                del self.history[index:], self.stories[index:]
                self._opening = min(self._opening, index)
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
        moves, result = tuple(played.move for played in self.history), result_of(self.state)
        file.save([Record(self.game, self._seed, self.names, moves, result, opening=self._opening)])
        self._file = self._file or file
        return f"saved to {file.path}"
