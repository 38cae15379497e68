"""Cutting a PDN file into games, tags and moves, in one pass and without knowing the rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ludotheque.core.record import Fault, Guess
from ludotheque.games.dames.squares import SQUARE, is_capture
from ludotheque.support.errors import shorten

MAX_TAG_LENGTH = 10_000
_GAP = r"[^\S\n]*+"
_MOVE = rf"{SQUARE}(?:{_GAP}[-–—x×:]\s*+{SQUARE}|(?=[a-h]){SQUARE})++"
_HUFF = rf"\*{SQUARE}(?![-–x×:.…0-9a-h])"  # or else the star ends a game, and the next begins
_FORCED = r"\*(?!\s*+(?:1\.(?!\s*+\.)|\[|\Z))"  # likewise for the star that marks a forced move
# Whatever starts a token also ends one, and nothing backtracks far, so that time stays linear.
_TOKEN = re.compile(
    rf"""[\s\ufeff\u200b]*+(?:
      (?P<tag>\[\s*+(?P<name>\w++)\s*+
        "(?P<value>(?:\\.|[^\\\n]){{0,{MAX_TAG_LENGTH}}}? | (?:\\"|[^"]){{0,{MAX_TAG_LENGTH}}})"
        \s*+\])
    | (?P<broken_tag>\[.*+)
    | (?P<setup>/\s*+FEN\s*+"(?P<fen>[^"/]*+)"\s*+/)
    | \{{\s*+(?P<aside>\*(?:{SQUARE}|resign))\s*+\}}
    | \{{\[%via(?P<via>(?:\s++{SQUARE})++)\]\}}
    | (?P<skipped>\{{[^{{}}]*+\}} | %.*+ | [0-9]++{_GAP}\.++ | [.…]++ | \$[0-9]++ | [!?]++ | \Z)
    | (?P<comment>\{{(?:[^}}\n]++|\n(?!\[\w++[ ]"))*+(?P<closed>\}})?)
    | (?P<semicolon>;) | (?P<open>\() | (?P<close>\))
    | (?P<result>(?:1/2|½)(?:{_GAP}[-–]{_GAP}(?:1/2|½))?
        | (?:[012]{_GAP}[-–]{_GAP}0|0{_GAP}[-–]{_GAP}[12]|1[-–]1)(?![0-9])
        | (?!{_HUFF})\*)
    | (?P<move>{_MOVE} | {_HUFF})(?:[!?+\#]|{_FORCED})*+
    | (?P<junk>[^\s\[{{();]++)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_SEMICOLONS = {
    "separator": "a semicolon, which PDN does not have, was read as a space between moves",
    "remark": "the moves after a semicolon were skipped, with the rest of the line, as a comment",
}


class WrittenMove(NamedTuple):
    """A move in lower case. The jumps of a capture that were written one by one are joined."""

    text: str
    line: int
    number: int  # of the moves written before it, huffs aside
    via: str = ""  # the squares that a capture really landed on, where PDN prescribes others


class Stretch(NamedTuple):
    """The moves up to the next set-up command, and the command before them, if any."""

    fen: str
    line: int
    moves: list[WrittenMove]


@dataclass
class WrittenGame:
    """What a file says of one game."""

    line: int = 0
    tags: dict[str, str] = field(default_factory=dict)
    stretches: list[Stretch] = field(default_factory=lambda: [Stretch("", 0, [])])
    result: str | None = None  # what ends its moves
    fault: Fault | None = None
    guesses: dict[str, Guess] = field(default_factory=dict)
    has_broken_part: bool = False
    open_variations: int = 0
    moves_written: int = 0

    def guess(self, kind: str, line: int, text: str) -> None:
        """Note a guess, unless one of its `kind` has been made."""
        self.guesses.setdefault(kind, Guess(kind, line, text))

    def spoil(self, line: int, cause: str) -> None:
        """Note a fault, unless there is an earlier one."""
        self.fault = self.fault or Fault(line, cause)

    def finished(self) -> Iterator["WrittenGame"]:
        """Itself, unless it is only prose between games."""
        if self.open_variations:
            self.spoil(self.line, "a variation is opened with ( and never closed")
        if self.tags or self.has_broken_part or any(map(any, self.stretches)):
            yield self


def _tokens(text: str) -> Iterator[tuple[str, re.Match[str], int]]:
    line, counted, position, moves_end = 1, 0, 0, 0
    while position < len(text) and (token := _TOKEN.match(text, position)):
        kind, position = str(token.lastgroup), token.end()
        line += text.count("\n", counted, token.start(kind))
        counted = token.start(kind)
        if kind == "semicolon" and position > moves_end:
            # As in chess, it starts a comment; but not where only moves follow it on its line.
            end = text.find("\n", position) % (len(text) + 1)
            kinds = {each.lastgroup for each in _TOKEN.finditer(text, position, end)}
            starts_line = not token.start() or "\n" in token[0]
            if starts_line or "junk" in kinds or not kinds & {"move", "result"}:
                kind, position = "remark" if "move" in kinds and not starts_line else "skipped", end
            else:
                kind, moves_end = "separator", end
        if kind not in ("skipped", "semicolon") and not token["closed"]:
            yield kind, token, line


def _games_of_header(game: WrittenGame, header: list[tuple[str, str, int]]) -> list[WrittenGame]:
    """The games that a run of tags describes. Problems often have nothing between their tags.

    One repeated tag is a slip. Several, or another FEN, are another game.
    """
    groups: list[tuple[int, dict[str, str]]] = []
    for name, value, line in header:
        if not groups or name in groups[-1][1]:
            groups.append((line, {}))
        groups[-1][1][name] = value
    games = [game]
    for line, tags in groups:
        known = games[-1].tags
        repeated = [name for name in tags if name in known]
        if repeated[1:] or any(n.upper() == "FEN" and tags[n] != known[n] for n in repeated):
            games.append(WrittenGame(line))
        elif repeated:
            text = f"the tag {shorten(repeated[0], 60)} is given twice; the second was taken"
            games[-1].guess("repeated tag", line, text)
        games[-1].tags |= tags
    return games


def split_games(text: str) -> Iterator[tuple[WrittenGame, bool]]:
    """Each game of a file's `text`, and whether the file stops before anything ends that game."""
    game, past_tags = WrittenGame(), False
    header: list[tuple[str, str, int]] = []

    def ended(games: list[WrittenGame], is_cut: bool = False) -> Iterator[tuple[WrittenGame, bool]]:
        return ((whole, is_cut) for each in games for whole in each.finished())

    for kind, token, line in _tokens(text):
        is_tag = kind in ("tag", "broken_tag")
        if is_tag and past_tags:  # a game may lack its result
            yield from ended([game])
            game, past_tags = WrittenGame(), False
        game.line = game.line or line
        if kind == "tag":
            header.append((token["name"], re.sub(r'\\([\\"])', r"\1", token["value"]), line))
            continue
        *problems, game = _games_of_header(game, header) if header else [game]
        yield from ended(problems) if problems else ()
        header.clear()
        past_tags = not is_tag
        if kind == "result" and not game.open_variations:
            game.result = token[kind]
            yield from ended([game])
            game, past_tags = WrittenGame(), False
        else:
            _add_token(game, kind, token, line)
    *problems, game = _games_of_header(game, header)
    yield from ended(problems)
    yield from ended([game], is_cut=True)


def _add_token(game: WrittenGame, kind: str, token: re.Match[str], line: int) -> None:
    moves = game.stretches[-1].moves
    if kind == "broken_tag":
        game.has_broken_part = True
        game.spoil(line, f'a tag looks like [Name "value"], not {shorten(token[kind], 60)}')
    elif kind == "comment":
        game.has_broken_part = True
        game.spoil(line, "a comment is opened with { and never closed")
    elif kind == "open":
        game.open_variations += 1
    elif game.open_variations:
        game.open_variations -= kind == "close"
    elif kind in ("move", "aside"):
        _add_move(game, token[kind].lower(), line)
    elif kind == "via":
        moves[-1:] = [move._replace(via=token[kind].lower()) for move in moves[-1:]]
    elif kind == "setup":
        game.stretches.append(Stretch(token["fen"].strip() or ":", line, []))
    elif kind in _SEMICOLONS:
        game.guess(kind + " semicolon", line, _SEMICOLONS[kind])
    elif not game.fault:
        game.spoil(line, f"{shorten(token[kind], 60)} is not a move, a move number or a result")


def _add_move(game: WrittenGame, text: str, line: int) -> None:
    moves = game.stretches[-1].moves
    before = moves[-1].text if moves and is_capture(text) else ""
    origin = re.findall(SQUARE, text)[:1]
    # The other side cannot start from the square that this one has just landed on.
    if is_capture(before) and len(before) < 200 and re.findall(SQUARE, before)[-1:] == origin:
        moves[-1] = moves[-1]._replace(text=before + text.removeprefix(origin[0]))
    else:
        moves.append(WrittenMove(text, line, game.moves_written))
    game.moves_written += not text.startswith("*")
