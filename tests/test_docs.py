"""The manual's code runs, its links lead somewhere, and its tables name every option and key."""

import re

import pytest

from ludotheque.games import GAMES
from scripts import reference
from tests.support import MATCHSTICKS, ROOT, typed_in

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def samples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), flags=re.S)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page)], ids=lambda page: page.name
)
def test_the_code_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__sample__"}
    for sample in samples(page):
        if "class Matchsticks" in sample:
            assert sample == MATCHSTICKS  # which other tests play and train
        exec(compile(sample, page.name, "exec"), names)


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/data/release_samples/*.txt")), ids=lambda path: path.stem
)
def test_the_samples_of_the_released_manual_still_run(path, tmp_path, monkeypatch):
    """Those files are the code of the latest release's manual, and change only with a release."""
    monkeypatch.chdir(tmp_path)
    assert typed_in(path.read_text("utf-8"))


def test_every_public_name_has_a_docstring():
    assert reference.undocumented() == []


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run python scripts/reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), flags=re.M)
            assert anchor in [
                re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings
            ]


@pytest.mark.parametrize("name", GAMES)
def test_each_games_page_has_the_same_shape(name):
    text = (ROOT / "docs" / "games" / f"{name}.md").read_text("utf-8")
    sections = ["Rules", "Options", "Observation", "Actions", "Rewards", "Notation"]
    assert re.findall(r"^## (.*)", text, flags=re.M) == sections
    assert all(f"| `{option}` |" in text for option in GAMES[name].known_options())
    assert f"{GAMES[name]().observation_size:,} entries" in text
