"""Mouse Race on the default layout. The caller supplies the dice, as an iterator of rolls."""

import copy
from itertools import permutations

from .common import Game, join_numbers, parse_numbers

START, ROCKET, LAST = 0, 10, 36
HOUSES = (27, 30, 33, 36)
CARD_SQUARES = [square for square in range(1, LAST + 1) if square not in (ROCKET, *HOUSES)]
DECK = [
    *["advance1", "advance2", "advance3", "push1", "push2", "pull1", "pull2"] * 2,
    *["run0", "run1", "run2", "run3", "again"],
    *["cat", "dog", "greedy", "swap", "stop", "trap"] * 2,
]
LOWEST_ROLL_OUT_OF_THE_TRAP = 4


def parse_fields(text):
    """A position's fields, without the product's record of who knows what."""
    pairs = (field.split("=") for field in text.split())
    return {key: value for key, value in pairs if key not in ("seen", "ruled_out")}


def deal(players, rng):
    """A random start, from a `random.Random`."""
    mice = join_numbers([START] * players)
    houses = join_numbers(rng.sample(HOUSES, len(HOUSES)))
    cards = ",".join(rng.sample(DECK, len(DECK)))
    return f"player=0 mice={mice} houses={houses} cards={cards}"


def kind_and_number(card):
    return (card[:-1], int(card[-1])) if card[-1].isdigit() else (card, None)


def swapped(houses, first, second):
    houses = list(houses)
    houses[first], houses[second] = houses[second], houses[first]
    return tuple(houses)


class MouseRace(Game):
    """A square moves at most one mouse, so a chain of effects is a line and needs no stack."""

    def __init__(self, position, dice=None, players=None, max_turns=200):
        fields = parse_fields(position)

        def number(key):
            return int(fields[key]) if key in fields else None

        def numbers(key):
            return parse_numbers(fields.get(key, ""))

        self.mice = numbers("mice")
        self.players = len(self.mice)
        if players not in (None, self.players):
            raise ValueError(f"{self.players} mice for {players} players")
        self.max_turns = max_turns
        self.player = number("player")
        self.next_player = int(fields.get("next", self.after(self.player)))
        self.roll = number("roll")
        self.choosing = "choose" in fields
        self.houses = tuple(numbers("houses"))
        self.cards = dict(zip(CARD_SQUARES, fields["cards"].split(","), strict=True))
        self.face_up = set(numbers("up"))
        self.stop = number("stop")
        self.trap = number("trap")
        self.dogs = set(numbers("dogs"))
        self.misses = set(numbers("misses"))
        self.acted = {  # (mouse, square)
            (mouse, square)
            for mouse, squares in enumerate(fields.get("acted", "").split("/"))
            for square in parse_numbers(squares)
        }
        under_way = self.choosing or self.roll is not None
        self.turns = 1 if under_way else 0

        self.deals = [set(permutations(HOUSES)) for _ in range(self.players)]
        for player in range(self.players):
            self.look_at_own_house(player)
            self.check_arrival(player)
        if not under_way:
            self.begin_turns(dice)

    def fields(self):
        acted = "/".join(
            join_numbers(sorted(square for whom, square in self.acted if whom == mouse))
            for mouse in range(self.players)
        )
        fields = {
            "player": self.player,
            "roll": self.roll,
            "choose": "card" if self.choosing else None,
            "mice": join_numbers(self.mice),
            "houses": join_numbers(self.houses),
            "cards": ",".join(self.cards.values()),
            "up": join_numbers(sorted(self.face_up)),
            "stop": self.stop,
            "trap": self.trap,
            "dogs": join_numbers(sorted(self.dogs)),
            "misses": join_numbers(sorted(self.misses)),
            "next": None if self.next_player == self.after(self.player) else self.next_player,
            "acted": acted if self.choosing else None,
        }
        return {key: str(value) for key, value in fields.items() if value not in (None, "")}

    def copy(self):
        return copy.deepcopy(self)

    # Turns

    def after(self, player):
        return (player + 1) % self.players

    def pass_turn(self):
        self.player = self.next_player
        self.next_player = self.after(self.player)
        self.acted = set()

    def begin_turns(self, dice):
        """Go through missed turns and failed trap rolls until someone has a direction to pick."""
        while not self.over:
            if self.max_turns is not None and self.turns >= self.max_turns * self.players:
                self.truncate()
                return
            self.turns += 1
            if self.player in self.misses:
                self.misses.remove(self.player)
            else:
                roll = next(dice)
                if not self.is_caught(self.player) or roll >= LOWEST_ROLL_OUT_OF_THE_TRAP:
                    self.roll = roll
                    return
            self.pass_turn()

    def legal_moves(self):
        if self.choosing:
            return self.choices(self.player)
        past_own_house = self.mice[self.player] > self.houses[self.player]
        return ["forward", "back"] if past_own_house else ["forward"]

    def play(self, move, dice):
        self.require_legal(move)
        mouse = self.player
        if self.choosing:
            self.choosing = False
            self.carry_out_choice(mouse, int(move.split()[1]))
        else:
            roll, self.roll = self.roll, None
            if move == "back":
                self.everyone_learns(lambda houses: houses[mouse] < self.mice[mouse])
            self.run(mouse, roll if move == "forward" else -roll)
        if not self.choosing:
            self.pass_turn()
            self.begin_turns(dice)

    # Moving

    def is_caught(self, mouse):
        return self.mice[mouse] == self.trap

    def run(self, mouse, steps):
        """Go square by square; backwards if `steps` is negative."""
        square = self.mice[mouse]
        heading = 1 if steps > 0 else -1
        for _ in range(abs(steps)):
            if square == LAST:
                heading = -1
            square = max(START, square + heading)
            if square == self.stop:
                break
        self.stop_on(mouse, square)

    def stop_on(self, mouse, square):
        self.mice[mouse] = square
        self.check_arrival(mouse)
        if square in (self.stop, self.trap) or (mouse, square) in self.acted:
            return
        if square == ROCKET:
            self.acted.add((mouse, square))
            if max(self.mice) > ROCKET:
                self.stop_on(mouse, max(self.mice))
        elif square in self.cards:
            self.acted.add((mouse, square))
            self.face_up.add(square)
            self.obey_card(mouse)

    def check_arrival(self, mouse):
        square = self.mice[mouse]
        if square in HOUSES:
            home = self.houses[mouse] == square
            self.everyone_learns(lambda houses: (houses[mouse] == square) == home)
            if home and not self.over:
                self.end(mouse)

    # Cards

    def card_under(self, mouse):
        return kind_and_number(self.cards[self.mice[mouse]])

    def obey_card(self, mouse):
        kind, number = self.card_under(mouse)
        if kind == "advance":
            self.run(mouse, number)
        elif kind == "run":
            if number < self.players and not self.is_caught(number):
                self.run(number, 2)
        elif kind == "cat":
            if mouse in self.dogs:
                self.dogs.remove(mouse)
            else:
                self.stop_on(mouse, START)
        elif kind == "dog":
            self.dogs.add(mouse)
        elif kind == "greedy":
            self.misses.add(mouse)
        elif kind == "again":
            self.next_player = mouse
        elif self.choices(mouse):
            self.player = mouse
            self.choosing = True

    def choices(self, mouse):
        kind, _ = self.card_under(mouse)
        mice = range(self.players)
        if kind in ("push", "pull"):
            return [
                f"mouse {other}" for other in mice if other != mouse and not self.is_caught(other)
            ]
        if kind == "swap":
            return [f"house {holder}" for holder in range(len(HOUSES)) if holder != mouse]
        face_up_cats = {square for square in self.face_up if self.cards[square] == "cat"}
        allowed = [square for square in CARD_SQUARES if square not in face_up_cats]
        if kind == "stop":
            return [f"square {square}" for square in allowed if square != self.trap]
        assert kind == "trap", kind
        if any(self.is_caught(other) for other in mice):
            return []
        return [f"square {square}" for square in allowed]

    def carry_out_choice(self, mouse, chosen):
        kind, number = self.card_under(mouse)
        if kind == "push":
            self.run(chosen, number)
        elif kind == "pull":
            self.run(chosen, -number)
        elif kind == "swap":
            self.swap(mouse, chosen)
        elif kind == "stop":
            self.stop = chosen
        else:
            self.trap = chosen

    def swap(self, chooser, holder):
        self.houses = swapped(self.houses, chooser, holder)
        self.deals = [
            {swapped(houses, chooser, holder) for houses in deals} for deals in self.deals
        ]
        for player in (chooser, holder):  # the chooser first, who wins a tie
            if player < self.players:
                self.look_at_own_house(player)
                self.check_arrival(player)

    # Knowledge: each player keeps the deals that agree with all they have seen

    def possible_deals(self, player):
        return set(self.deals[player])

    def look_at_own_house(self, player):
        own = self.houses[player]
        self.deals[player] = {houses for houses in self.deals[player] if houses[player] == own}

    def everyone_learns(self, fact):
        self.deals = [set(filter(fact, deals)) for deals in self.deals]
