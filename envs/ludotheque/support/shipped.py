"""The training configs and the example game that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def shipped_folder(name: str) -> Path:
    """The folder of this `name`: inside the package in a wheel, and in the clone otherwise."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent.parent / name


def shipped_configs() -> dict[str, Path]:
    """Each config's file, by its name."""
    return {path.stem: path for path in sorted(shipped_folder("configs").glob("*.yaml"))}
