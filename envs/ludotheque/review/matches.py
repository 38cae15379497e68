"""The page of a match or a tournament, in which each agent speaks for its own moves."""

from collections.abc import Iterator, Sequence

from tqdm import tqdm

from ludotheque.agents.base import Agent
from ludotheque.core.record import Record
from ludotheque.records.files import NewFile
from ludotheque.review.judge import is_duel
from ludotheque.review.moves import OUTCOMES, GameReview, outcome, review_moves
from ludotheque.review.page import MOST_MOVES, write_page
from ludotheque.support.errors import InputError
from ludotheque.support.tables import ResultTable


def _has_thoughts(agent: Agent) -> bool:
    try:
        agent.analyse(agent.game.initial_state(0))
    except InputError:
        return False
    return True


def write_match_page(
    file: NewFile,
    title: str,
    table: ResultTable,
    records: Sequence[Record],
    played: int,
    agents: Sequence[Agent],
    judge: Agent,
) -> None:
    """Write to `file` the `title`, the result `table`, and the `records` kept of `played` games.

    A game is shown from the seat of the first of the `agents` who plays in it. Only that seat goes
    before the `judge`, unless two play with no secret.
    """
    speaking = {agent.name: agent for agent in agents if _has_thoughts(agent)}

    def seat_of(record: Record) -> int:
        seats = (record.agents.index(each.name) for each in agents if each.name in record.agents)
        return next(seats, 0)

    def reviews() -> Iterator[GameReview]:
        ordered = sorted(records, key=lambda each: OUTCOMES.index(outcome(each, seat_of(each))))
        bar = tqdm(ordered, "judging", unit="game", delay=1, leave=False, disable=None)
        for number, record in enumerate(bar, 1):
            seat, seated = seat_of(record), list(map(speaking.get, record.agents))
            seats = [0, 1] if is_duel(record.game) else [seat]
            moves = review_moves(number, record, judge, seated, seats, MOST_MOVES)
            yield GameReview(number, record, seat, judge.name, moves)

    write_page(file, title, table, reviews(), played, ranks_every_seat=False)
