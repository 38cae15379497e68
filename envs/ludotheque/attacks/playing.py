"""An old name, until its last caller has moved."""

from typing import Any

from ludotheque.attacks.search_attack import attack_by_search


def play_attack(attacker: Any, victim: Any, games: int, seed: int, opening_moves: None) -> Any:
    """See `attack_by_search`."""
    return attack_by_search(victim, games, attacker[0], seed, int, attacker[1]._policy).match
