"""A league's folder: its settings, its finished pairings, its logs and its leaderboard."""

import hashlib
import inspect
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ludotheque.agents.files import AgentFile
from ludotheque.arena.clocks import Conduct
from ludotheque.arena.playing import Match, RawGame
from ludotheque.evaluation.collecting import KeptGame, MatchResults
from ludotheque.evaluation.report import Standings
from ludotheque.evaluation.settings import Entrant, Settings
from ludotheque.review.moves import GameReview
from ludotheque.review.page import Front, review_page
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.files import PathName, as_path, locked, read_bytes, write_atomically

FORMAT = 1
KEPT_IN_A_PAIRING = 2  # of each side's best games
SHOWN_GAMES = 60  # on the leaderboard
_MOST_BYTES = 2**30
_ARRAYS = {
    "blocks": np.int64,
    "seats": np.int8,
    "returns": np.float64,
    "winners": np.int8,
    "truncated": np.bool_,
    "faults": np.int8,
    "forfeiters": np.bool_,
}


class PairingResult(NamedTuple):
    """The `results` of one match of a tournament, and the `conducts` of its timed agents."""

    results: MatchResults
    conducts: dict[str, Conduct]


def digest_of(entrant: Entrant) -> str:
    """A digest of an `entrant`'s code or policy. If it changes, its pairings are played again."""
    profile, spec = entrant.profile, entrant.spec
    parts: list[object] = [profile.search, profile.policy_sha256, bool(entrant.failure)]
    parts += [read_bytes(path, _MOST_BYTES) for path in profile.sources]
    if (file := AgentFile.named(spec)) and file.attribute:  # its name is that of the file alone
        parts.append(file.attribute)
    if not isinstance(spec, str | os.PathLike):
        code: Any = spec if inspect.isroutine(spec) or inspect.isclass(spec) else type(spec)
        with suppress(OSError, TypeError):  # what was typed at a prompt has no source
            parts.append(inspect.getsource(code))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class LeagueFolder:
    """The folder at `path`, for entrants that have these `digests`, by their names."""

    def __init__(self, path: Path, digests: Mapping[str, str]) -> None:
        self._path, self._digests = path, digests

    def _file_of(self, match: Match) -> Path:
        return self._path / "pairings" / f"{_file_name(list(dict.fromkeys(match.names)))}.json"

    def _entrants_of(self, match: Match) -> dict[str, str]:
        return {name: self._digests[name] for name in match.names}

    def stored(self, match: Match) -> PairingResult | None:
        """The result of a `match`, unless it is unplayed or one of its entrants has changed."""
        if not (path := self._file_of(match)).exists():
            return None
        with _reading(path, "delete it to play that pairing again") as content:
            if content["entrants"] != self._entrants_of(match):
                return None
            fields = content["results"]
            fields |= {name: np.array(fields[name], kind) for name, kind in _ARRAYS.items()}
            if any(len(fields[name]) != match.games for name in _ARRAYS):
                raise ValueError("it lacks some games")
            for name in ("worst", "best"):
                fields[name] = [KeptGame._make([*it[:3], RawGame(*it[3])]) for it in fields[name]]
            conducts = {name: Conduct(**each) for name, each in content["conducts"].items()}
            return PairingResult(MatchResults(**fields), conducts)

    def store(self, match: Match, result: PairingResult) -> None:
        """Keep the `result` of a `match`."""
        conducts = {name: asdict(each) for name, each in result.conducts.items()}
        content = {"entrants": self._entrants_of(match), "results": vars(result.results)}
        _write(self._file_of(match), content | {"conducts": conducts})

    def publish(self, standings: Standings) -> None:
        """Write the logs, and the leaderboard with the games that the `standings` kept."""
        for agent in standings.agents:
            if agent.thinking:
                path = self._path / "logs" / f"{_file_name([agent.name])}.log"
                path.parent.mkdir(exist_ok=True)
                write_atomically(path, agent.log.encode(errors="replace"))
        write_atomically(self._path / "index.html", _leaderboard(standings))


@contextmanager
def opened_league(
    name: PathName, common: Match, settings: Settings, digests: Mapping[str, str]
) -> Iterator[LeagueFolder]:
    """Make or reopen a league, whose matches are all like `common`, and hold it for the block."""
    path = as_path(name)
    file, wanted = path / "league.json", _settings_of(common, settings)
    is_new = not path.exists() or (path.is_dir() and not any(path.glob("[!.]*")))
    if not (is_new or file.exists()):
        raise InputError(f"{path} is neither a league's folder nor empty; choose another")
    with locked(path / ".lock", f"another tournament is running in {path}"):
        if any(path.glob("pairings/*.json")):
            with _reading(file, "start the league again in another folder") as content:
                changes = [
                    f"{key} was {shorten(value)}, and is now {shorten(wanted.get(key))}"
                    for key, value in content["settings"].items()
                    if value != wanted.get(key)
                ]
            if changes:
                raise InputError(
                    f"the league in {path} has other settings: {'; '.join(changes)}. "
                    "Give the same settings, or another folder"
                )
        else:
            _write(file, {"settings": wanted})
        yield LeagueFolder(path, digests)


def _settings_of(common: Match, settings: Settings) -> dict[str, Any]:
    """All that decides a pairing's games, besides its entrants, as it is after a trip to JSON."""
    content = asdict(settings) | {"options": common.game.changed_options()}
    content |= {"game": common.game.name, "games": common.games, "seed": common.seed}
    if common.book:  # its digest stands for it, wherever the file lies
        del content["openings"]
    del content["trust"], content["exact"]
    return dict(json.loads(_json(content)))


def _json(content: object) -> str:
    return json.dumps(content, default=lambda it: it.tolist() if hasattr(it, "tolist") else str(it))


def _write(path: Path, content: Mapping[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, _json({"format": FORMAT, **content}))


@contextmanager
def _reading(path: Path, remedy: str) -> Iterator[Any]:
    """Give the content of a league's file, and report any fault in it as damage."""
    data = read_bytes(path, _MOST_BYTES)
    try:
        content = json.loads(data)
        if content["format"] != FORMAT:
            found = shorten(content["format"])
            raise InputError(f"{path} has format {found}, and this version reads {FORMAT}")
        yield content
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged ({error!r}); {remedy}") from None


def _file_name(names: Sequence[str]) -> str:
    """The `names`, with a digest if that is needed to make them safe and unlike any others."""
    safe = [re.sub(r"\W", "_", name.lower())[:40] for name in names]
    digest = hashlib.sha256(repr(names).encode()).hexdigest()[:8]
    return "-".join(safe if safe == names else [*safe, digest])


def _leaderboard(standings: Standings) -> bytes:
    table, ranks = standings.table(), [agent.name for agent in standings.agents]
    if any(agent.thinking for agent in standings.agents):
        at, rows = table.header.index("vs 1"), []
        for row, agent in zip(table.rows, standings.agents, strict=True):
            times = [f"{1000 * it:,.1f} ms" if it else "" for it in agent.thinking or (0, 0)]
            rows.append([*row[:at], *times, *row[at:]])
        header = [*table.header[:at], "mean move", "longest move", *table.header[at:]]
        table = replace(table, header=header, rows=rows)
    reviews = (
        GameReview(number, record, record.agents.index(min(record.agents, key=ranks.index)), "", [])
        for number, record in enumerate(standings.records, 1)
    )
    return review_page(Front("Leaderboard", table, stays_open=True), reviews, standings.games)
