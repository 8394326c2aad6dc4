"""What the base install leaves out."""

from importlib.util import find_spec

from seaglint.errors import SetupError

INSTALL_TORCH = 'Run: pip install "seaglint[torch]"'


def has_torch() -> bool:
    return all(find_spec(name) for name in ("torch", "timm"))


def need_torch(work: str) -> None:
    if not has_torch():
        raise SetupError(f"{work} needs torch and timm. {INSTALL_TORCH}")
