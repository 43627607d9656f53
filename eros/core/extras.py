"""Optional parts of the installation."""

from importlib.util import find_spec

from eros.core.errors import ErosError


def install_line(extra: str) -> str:
    return f"pip install 'eros[{extra}]'"


def require(extra: str, *modules: str) -> None:
    """Raises ErosError, with the line that installs the extra, unless all its modules are here."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise ErosError(f"this needs {' and '.join(missing)}: {install_line(extra)}")
