"""The training configs that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def shipped_configs() -> dict[str, Path]:
    # A wheel has them inside the package; an editable install finds them in the clone.
    folder = _PACKAGE / "configs"
    if not folder.is_dir():
        folder = _PACKAGE.parent.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
