"""Small games that pay through `award`, written as for the release: they declare nothing."""

from ludotheque.authoring import (
    Bytes,
    Fields,
    Game,
    Rules,
    award,
    draw,
    end_without_winner,
    options,
    rule,
    win,
)

COINS = (3, 9, 1, 2, 8, 4)


class Row(Fields):
    left: int
    right: int
    shared: int


@rule
def begin_row(row: Row) -> None:
    row.legal[0] = 3
    if row.left == row.right:
        end_without_winner(row)


def take(row: Row, action: int) -> None:
    coin = COINS[row.right - 1 if action else row.left]
    row.left, row.right = row.left + 1 - action, row.right - action
    award(row, row.player, coin)
    if not row.shared:
        award(row, 1 - row.player, -coin)
    row.player = 1 - row.player
    begin_row(row)


def see_row(row: Row, player: int, out: Bytes) -> None:
    for place in range(len(COINS)):
        out[place] = row.left <= place < row.right


class Coins(Game[Row]):
    """Take a coin from either end of a row. It is paid at once: by the opponent, or by the bank."""

    name, opening_moves = "coins", 0
    own_options = {"payer": options.choice("opponent", ("opponent", "bank"), "who pays")}
    rules = Rules(Row, begin_row, take, see_row)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 2, 2, len(COINS)

    def write_options(self, state):
        state.shared = self.options["payer"] == "bank"

    def set_up(self, state):
        state.right = len(COINS)

    def read_position(self, state, text):
        state.left, state.right = map(int, text.split(":"))
        state.player = (state.right - state.left) % 2

    def write_position(self, state):
        return f"{state.left}:{state.right}"


def best_totals(left, right):
    """What the mover and the other take from `COINS[left:right]` with best play."""
    if left == right:
        return 0, 0
    ends = (
        (COINS[left], best_totals(left + 1, right)),
        (COINS[right - 1], best_totals(left, right - 1)),
    )
    return max((coin + mine, theirs) for coin, (theirs, mine) in ends)


class Coin(Fields):
    side: int


def begin_coin(coin: Coin) -> None:
    coin.legal[0] = 3


def call(coin: Coin, action: int) -> None:
    win(coin, coin.player if action == coin.side else 1 - coin.player)


def see_nothing(coin: Coin, player: int, out: Bytes) -> None:
    out[0] = 1


def toss(coin: Coin) -> None:
    coin.side = draw(coin, 2)


def toss_again(coin: Coin, player: int) -> None:
    coin.side = draw(coin, 2)


class Guess(Game[Coin]):
    """The first player calls a hidden coin. It gives `resample`, and has no chance."""

    name, opening_moves = "guess", 0
    rules = Rules(Coin, begin_coin, call, see_nothing, deal=toss, resample=toss_again)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 2, 2, 1

    def read_position(self, state, text):
        state.side = int(text)

    def write_position(self, state):
        return str(state.side)


def roll(coin: Coin, action: int) -> None:
    award(coin, 0, 1 + draw(coin, 6))
    if draw(coin, 4) == 0:
        end_without_winner(coin)


class Rolls(Guess):
    """One player collects dice until luck ends it, so there is no most that it can pay."""

    name, solo = "rolls", True
    rules = Rules(Coin, begin_coin, roll, see_nothing)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 1, 2, 1
