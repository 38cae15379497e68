"""The PDN tags that both reading and writing know."""

from ludotheque.core.record import DRAW, win_for

# The first number is the score of the side that starts the game, whatever its colour.
WRITTEN_RESULTS = {win_for(0): "1-0", win_for(1): "0-1", DRAW: "1/2-1/2"}
# These hold what PDN has no place for.
OWN_TAGS = tuple(f"Ludotheque{name}" for name in ("Version", "Options", "Seed", "Opening"))
MARKS_TAG = "LudothequeMarks"  # the lists that our positions have and a FEN has not
# What a record holds in other ways than in its `tags`.
READ_TAGS = {
    name.lower()
    for name in ("Black", "White", "Result", "GameType", "SetUp", "FEN", MARKS_TAG, *OWN_TAGS)
}
