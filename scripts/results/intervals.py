"""How often the intervals cover the truth, and how often the sequential test errs."""

from collections import defaultdict

import numpy as np

from scripts.results import markdown, unless
from tests import coverage_cases

TRIALS = 2000
LEAST, MOST = 0.93, 0.98
MOST_ERRORS = 0.065  # 5%, and three standard errors of the simulation
# The Elo under H0 and H1, the share of draws between equals, and the number of players.
TESTS = [
    ((0, 20), 0.0, 2),
    ((0, 20), 0.8, 2),
    ((0, 5), 0.5, 2),
    ((0, 100), 0.3, 2),
    ((0, 20), 0.0, 4),
]


def _span(shares: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{share:.1%}" for share in (min(shares), max(shares))))


def coverage() -> str:
    """Every case is printed. It must cover from 93% to 98%, unless it says why it is wider."""
    faults, groups = [], defaultdict(list)
    for case in coverage_cases.CASES:
        shares = coverage_cases.coverage(case, TRIALS).tolist()
        line = f"{case.figure}, {case.name}: {_span(shares)}"
        print(f"{line} ({case.wider})" if case.wider else line, flush=True)
        groups[case.figure].append((case.wider, shares))
        if min(shares) < LEAST or (max(shares) > MOST and not case.wider):
            faults.append(line)
    rows = []
    for figure, cases in groups.items():
        usual = [share for wider, shares in cases if not wider for share in shares]
        hard = [share for wider, shares in cases if wider for share in shares]
        rows.append([figure, len(cases), _span(usual), _span(hard)])
    header = ["interval", "cases", "coverage", "coverage where it may be wider"]
    return unless(faults, markdown(header, rows))


def sprt() -> str:
    faults, rows = [], []
    for hypotheses, draws, players in TESTS:
        rng, errors, lengths = np.random.default_rng(0), [], []
        for lead, wrong in zip(hypotheses, ("H1", "H0"), strict=True):
            runs = [
                coverage_cases.sequential_match(rng, lead, hypotheses, draws, players)
                for _ in range(TRIALS)
            ]
            errors.append(np.mean([decision == wrong for decision, _ in runs]))
            lengths += [games for _, games in runs]
        setting = ["`{} {}`".format(*hypotheses), players, f"{draws:.0%}"]
        rows.append([*setting, *(f"{it:.1%}" for it in errors), f"{np.mean(lengths):,.0f}"])
        if max(errors) > MOST_ERRORS:
            faults.append(f"the test errs too often: {rows[-1]}")
    header = ["`--sprt`", "players", "draws", "H1 accepted under H0", "H0 accepted under H1"]
    return unless(faults, markdown([*header, "mean games"], rows))


TABLES = (coverage, sprt)
