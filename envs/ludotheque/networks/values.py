"""What a network's values mean. A policy file declares it, and searches act on it."""

from typing import Any, NamedTuple, Self

from ludotheque.core.game import Game


class ValueMeaning(NamedTuple):
    """What the value head of a policy was trained to say."""

    predicts_return: bool
    """It estimates what the game has still to pay. A critic of shaped rewards does not: it predicts
    the progress that is still to be made, which is highest when losing."""
    is_one_sided: bool
    """It values only the observer's seat, and has learnt that both on the observer's turn and just
    after the observer's move. Otherwise it has only ever been shown what the mover sees."""
    is_from_search: bool
    """A search taught it, so its prior is sharp enough to prune by."""

    @classmethod
    def learnt(cls, game: Game[Any], teacher: str | None, has_opponents: bool = False) -> Self:
        """The meaning of values learnt in `game` from the search `teacher`, or for None by PPO.

        With `has_opponents`, the other seats were played by fixed agents.
        """
        is_forecast = has_opponents or (teacher == "alphabeta" and game.players > 2)
        return cls(
            predicts_return=not game.type.has_shaping,
            is_one_sided=teacher is not None and (game.type.has_secrets or is_forecast),
            is_from_search=teacher is not None,
        )

    @classmethod
    def before_format_3(cls, game: Game[Any], teacher: str | None) -> Self:
        """As `learnt`, for a file that declares nothing. AlphaZero then ignored payoffs."""
        meaning = cls.learnt(game, teacher)
        is_of_wins_alone = meaning.is_from_search and game.type.has_payoffs
        return meaning._replace(predicts_return=False) if is_of_wins_alone else meaning
