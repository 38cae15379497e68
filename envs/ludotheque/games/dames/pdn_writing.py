"""Writing a game of Dames as PDN 3.0."""

import re
import unicodedata
from collections.abc import Iterator

from ludotheque.core.record import Record
from ludotheque.games.dames.pdn_moves import write_capture
from ludotheque.games.dames.pdn_syntax import MAX_TAG_LENGTH
from ludotheque.games.dames.pdn_tags import MARKS_TAG, OWN_TAGS, READ_TAGS, WRITTEN_RESULTS
from ludotheque.games.dames.pdn_variants import TYPE_OF_RULES
from ludotheque.games.dames.squares import Dialect
from ludotheque.support.text import printable

_LINE_WIDTH = 79


def _tag(name: str, value: object) -> str:
    plain = printable(value)[:MAX_TAG_LENGTH].replace("\\", "\\\\").replace('"', '\\"')
    return f'[{name} "{plain}"]'


def _identifier(name: str) -> str:
    """The nearest name that PDN allows: ASCII, with a capital first."""
    plain = re.sub(r"\W", "", unicodedata.normalize("NFKD", name), flags=re.ASCII)
    return plain[0].upper() + plain[1:] if plain[:1].isalpha() else f"Tag{plain}"


def _tags(record: Record, dialect: Dialect) -> list[str]:
    game = record.game
    tags: dict[str, object] = {}
    for name, value in record.tags.items():
        identifier = _identifier(name)
        while identifier in tags or identifier.lower() in READ_TAGS:
            identifier += "_"
        if name.lower() not in READ_TAGS:
            tags[identifier] = value
    tags |= dict(zip(dialect.colours, record.agents, strict=True))
    tags["Result"] = WRITTEN_RESULTS.get(record.result, "*")
    if game.options["rules"] in TYPE_OF_RULES:
        tags["GameType"] = TYPE_OF_RULES[game.options["rules"]]
    start = game.initial_state(record.seed)
    if game.options["position"] or start.current_player:
        mover, first, second, *marks = dialect.write_fen(start.text()).split(":")
        tags |= {"SetUp": 1, "FEN": f"{mover}:{first}:{second}"}
        if marks:
            tags[MARKS_TAG] = ":".join(marks)
    options = {"rules": game.options["rules"], **game.changed_options()}
    listed = " ".join(f"{key}={value}" for key, value in options.items() if key != "position")
    own = game.version, listed.lower(), record.seed, record.opening
    tags |= dict(zip(OWN_TAGS, own, strict=True))
    return [_tag(name, value) for name, value in tags.items()]


def _movetext(record: Record, dialect: Dialect) -> Iterator[str]:
    """What PDN has no notation for goes into comments, which any program can skip."""
    made = first = record.game.initial_state(record.seed).current_player
    for _, played in record.positions():
        if played is None:
            continue
        move = played.move
        if move == "resign" or move.startswith("*"):
            yield f"{{*{dialect.write_squares(move).removeprefix('*')}}}"
            continue
        text, is_exact = write_capture(played.before, move) if move.count("x") > 1 else (move, True)
        number = f"{made // 2 + 1}. " if made % 2 == 0 else "1... " if made == first else ""
        yield number + dialect.write_squares(text)
        if not is_exact:
            yield f"{{[%via {dialect.write_squares(' '.join(move.split('x')[1:-1]))}]}}"
        made += 1


def write(record: Record) -> str:
    """One game, with the separator that lets another follow."""
    is_czech = record.game.options["rules"] == "czech"
    dialect = Dialect(white_starts=is_czech, algebraic=is_czech)
    lines = [""]
    for word in (*_movetext(record, dialect), "*"):
        if len(lines[-1]) + len(word) < _LINE_WIDTH:
            lines[-1] = f"{lines[-1]} {word}".lstrip()
        else:
            lines.append(word)
    return "\n".join([*_tags(record, dialect), "", *lines]) + "\n\n"
