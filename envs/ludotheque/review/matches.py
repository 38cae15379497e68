"""The page of a match or a tournament, in which each agent speaks for its own moves."""

from collections.abc import Iterator, Mapping, Sequence

from ludotheque.agents.base import Agent
from ludotheque.core.record import Record
from ludotheque.records.files import NewFile
from ludotheque.review.analyses import can_analyse
from ludotheque.review.moves import GameReview, outcome, rank_of, review_moves
from ludotheque.review.page import MOST_MOVES, games_bar, review_page
from ludotheque.support.tables import ResultTable


def write_match_page(
    file: NewFile,
    title: str,
    table: ResultTable,
    records: Sequence[Record],
    played: int,
    agents: Mapping[str, Agent | None],
    judge: Agent,
    numbers: Sequence[int] | None = None,
) -> None:
    """Write to `file` the `title`, the result `table`, and the `records` kept of `played` games.

    A game is shown from the seat of the first name of `agents` that plays in it. Only that seat
    goes before the `judge`, unless two play with no chance and no secret. The games bear their
    `numbers` in the match, or by default their places among the `records`.
    """
    speaking = {name: agent for name, agent in agents.items() if agent and can_analyse(agent)}

    def seat_of(record: Record) -> int:
        name = next((name for name in agents if name in record.agents), record.agents[0])
        seats = [seat for seat, seated in enumerate(record.agents) if seated == name]
        # A table of one agent has not lost to its lone rival if any of its seats won.
        winning = [seat for seat in seats if outcome(record, seat) == "win"]
        return winning[0] if winning and len(seats) < len(record.agents) else seats[0]

    def reviews() -> Iterator[GameReview]:
        numbered = zip(numbers or range(1, len(records) + 1), records, strict=True)
        ordered = sorted(numbered, key=lambda each: rank_of(each[1], seat_of(each[1])))
        for number, record in games_bar(ordered, "judging"):
            seat, seated = seat_of(record), list(map(speaking.get, record.agents))
            seats = [0, 1] if record.game.type.is_duel else [seat]
            moves = review_moves(number, record, judge, seated, seats, MOST_MOVES)
            yield GameReview(number, record, seat, judge.name, moves)

    file.write(review_page(title, table, reviews(), played, ranks_every_seat=False))
