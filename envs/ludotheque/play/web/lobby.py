"""What a browser may choose: a game, its options, and who sits where.

A browser only ever picks among the names that are offered here. None of its text is taken for a
path or a module.
"""

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ludotheque.agents import make_agent
from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import PerfectAgent
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.games import GAMES
from ludotheque.play.levels import LEVELS, agent_at, level_of, search_at
from ludotheque.play.session import HUMAN
from ludotheque.records.files import check_file
from ludotheque.support.errors import InputError
from ludotheque.support.options import one_of, only_plain_options, resolve, whole_number

USUAL_LEVEL = "medium"


def _as_typed(value: object) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Setup:
    """What the command line gave: perhaps a `game`, its `seating`, and `agents` by name."""

    game: Game[Any] | None = None
    agents: Sequence[str] = ()
    seating: Sequence[str] = ()
    level: str = USUAL_LEVEL
    seed: int | None = None
    sample: bool = False
    trust: bool = False

    def _kinds(self) -> dict[str, type[Game[Any]]]:
        return GAMES | ({self.game.name: type(self.game)} if self.game else {})

    def _given_options(self, name: str) -> dict[str, Any]:
        return self.game.changed_options() if self.game and self.game.name == name else {}

    def games(self) -> list[dict[str, Any]]:
        """Each game with the options that a browser may set. A `position` may hold secrets."""
        return [
            {
                "name": name,
                "options": [
                    {
                        "name": key,
                        "value": _as_typed(self._given_options(name).get(key, option.default)),
                        "choices": option.choices,
                        "meaning": option.meaning,
                    }
                    for key, option in kind.own_options.items()
                    if option.is_plain
                ],
            }
            for name, kind in self._kinds().items()
        ]

    def make_game(self, name: object, options: Mapping[str, Any]) -> Game[Any]:
        """The game of this `name`, with the browser's `options` over those of the command line."""
        kind = self._kinds()[one_of("game", name, self._kinds())]
        with only_plain_options():
            resolve(kind.name, kind.known_options(), options)
        return kind(**(self._given_options(kind.name) | dict(options)))

    def choices(self, game: Game[Any]) -> list[str]:
        """Who may sit at `game`: a person, a level, or an agent of the command line."""
        return list(dict.fromkeys([HUMAN, *(() if game.solo else LEVELS), *self.agents]))

    def usual_seating(self, game: Game[Any]) -> list[str]:
        """The seats as the command line filled them, or else a person against the usual level."""
        is_named = self.game is not None and self.game.name == game.name
        opponent = self.agents[-1] if is_named and self.agents else self.level
        first = list(self.seating) if is_named and self.seating else [HUMAN]
        seating = (first + [opponent] * game.players)[: game.players]
        return seating if HUMAN in seating else [HUMAN, *seating[1:]]

    def seating_of(self, record: Record) -> list[str]:
        """Who goes on with a `record`. A person takes each seat whose agent is not on offer."""
        names = {choice.lower(): choice for choice in self.choices(record.game)}
        return [names.get((level_of(name) or name).lower(), HUMAN) for name in record.agents]

    def agent(self, choice: object, game: Game[Any], seed: int) -> Agent | None:
        """The agent for a `choice` of seat in `game`, or None for a person."""
        if choice not in self.choices(game) or not isinstance(choice, str):
            raise InputError(f"a seat takes one of: {', '.join(self.choices(game))}")
        if choice == HUMAN:
            return None
        if choice not in self.agents:
            return agent_at(choice, game, seed)
        agent = make_agent(choice, game, seed, sample=self.sample, trust=self.trust)
        if isinstance(agent, PerfectAgent):
            agent.check_start()
        return agent

    def analyst(self, choice: str, game: Game[Any]) -> Agent | None:
        """A second copy of the agent for a `choice`, to ask without disturbing the one that plays.

        A level's copy makes no slips. For a person, it is the first named agent, if that fits.
        """
        if choice in LEVELS and choice not in self.agents:
            return search_at(choice, game, 0)
        for name in self.agents[:1] if choice == HUMAN else [choice]:
            with contextlib.suppress(InputError):
                return make_agent(name, game, trust=self.trust)
        return None


def read_upload(content: bytes, number: object) -> Record:
    """Game `number`, counted from 1, of a record or PDN file with this `content`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(content)
        try:
            with only_plain_options():
                entries = list(check_file(path, {}))
            entry = entries[whole_number("the game's number", number, 1, len(entries)) - 1]
            if isinstance(entry, InputError):
                raise entry
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the file")) from None
    return entry
