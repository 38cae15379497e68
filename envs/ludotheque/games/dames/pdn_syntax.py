"""Cutting a PDN file into games, tags and moves, in one pass and without knowing the rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ludotheque.core.record import Fault
from ludotheque.support.errors import shorten

MAX_TAG_LENGTH = 10_000
SQUARE = r"(?:[a-l][0-9]{1,2}+|[0-9]{1,3}+)"
_GAP = r"[^\S\n]*+"
# Whatever starts a token also ends one, and nothing backtracks far, so that time stays linear.
_TOKEN = re.compile(
    rf"""[\s\ufeff]*+(?:
      (?P<tag>\[{_GAP}(?P<name>\w++){_GAP}
        "(?P<value>(?:\\.|[^\\\n]){{0,{MAX_TAG_LENGTH}}}?)"{_GAP}\])
    | (?P<broken_tag>\[.*+)
    | \{{\s*+(?P<aside>\*(?:{SQUARE}|resign))\s*+\}}
    | (?P<comment>\{{(?:[^}}\n]++|\n(?!\[\w++[ ]"))*+(?P<closed>\}})?)
    | (?P<open>\() | (?P<close>\))
    | (?P<result>(?:1/2|½){_GAP}[-–]{_GAP}(?:1/2|½)
        | (?:[012]{_GAP}[-–]{_GAP}0|0{_GAP}[-–]{_GAP}[12]|1[-–]1)(?![0-9])
        | \*(?![a-h0-9]))
    | (?P<skipped>[%;].*+ | [0-9]++{_GAP}\.++ | [.…]++ | \$[0-9]++ | [!?]++ | \Z)
    | (?P<move>{SQUARE}(?:{_GAP}[-–—x×:]\s*+{SQUARE}|(?=[a-h]){SQUARE})++ | \*{SQUARE})[*!?+\#]*+
    | (?P<junk>[^\s\[{{()]++)
    )""",
    re.VERBOSE | re.IGNORECASE,
)


class WrittenMove(NamedTuple):
    text: str
    line: int


@dataclass
class WrittenGame:
    line: int = 0
    tags: dict[str, str] = field(default_factory=dict)
    moves: list[WrittenMove] = field(default_factory=list)
    result: str = "*"
    fault: Fault | None = None
    past_tags: bool = False
    has_broken_part: bool = False
    open_variations: int = 0

    def spoil(self, line: int, cause: str) -> None:
        self.fault = self.fault or Fault(line, cause)

    def finished(self) -> Iterator["WrittenGame"]:
        """Itself, unless it is only prose between games."""
        if self.open_variations:
            self.spoil(self.line, "a variation is opened with ( and never closed")
        if self.tags or self.moves or self.has_broken_part:
            yield self


def _tokens(text: str) -> Iterator[tuple[str, re.Match[str], int]]:
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        kind = str(token.lastgroup)
        line += text.count("\n", counted, token.start(kind))
        counted = token.start(kind)
        if kind != "skipped" and not token["closed"]:
            yield kind, token, line


def split_games(text: str) -> Iterator[WrittenGame]:
    game = WrittenGame()
    for kind, token, line in _tokens(text):
        # A game may lack its result, and a problem its moves as well.
        if kind in ("tag", "broken_tag") and (game.past_tags or token["name"] in game.tags):
            yield from game.finished()
            game = WrittenGame()
        game.line = game.line or line
        if kind == "tag":
            game.tags[token["name"]] = re.sub(r'\\([\\"])', r"\1", token["value"])
        elif kind == "broken_tag":
            game.has_broken_part = True
            game.spoil(line, f'a tag looks like [Name "value"], not {shorten(token[kind], 60)}')
        elif kind == "result" and not game.open_variations:
            game.result = token[kind]
            yield from game.finished()
            game = WrittenGame()
        else:
            _add_movetext(game, kind, token[kind], line)
    yield from game.finished()


def _add_movetext(game: WrittenGame, kind: str, text: str, line: int) -> None:
    game.past_tags = True
    if kind == "comment":
        game.has_broken_part = True
        game.spoil(line, "a comment is opened with { and never closed")
    elif kind == "open":
        game.open_variations += 1
    elif game.open_variations:
        game.open_variations -= kind == "close"
    elif kind in ("move", "aside"):
        game.moves.append(WrittenMove(text.lower(), line))
    elif not game.fault:
        game.spoil(line, f"{shorten(text, 60)} is not a move, a move number or a result")
