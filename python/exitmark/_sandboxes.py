"""What the two sandbox adapters share."""

from ._errors import InvalidArgument


def require_posix(dialect: str | None) -> None:
    """The frameworks write their commands for a POSIX shell, and another shell would misread their quoting."""
    if dialect not in (None, "sh", "bash", "zsh"):
        raise InvalidArgument(f"a sandbox needs a POSIX shell, not {dialect}; start one, as in 'ssh -tt host sh'")
