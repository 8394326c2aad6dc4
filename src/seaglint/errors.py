"""Errors meant for the user. Each message is one line: the place, the cause and the remedy."""


class SeaglintError(Exception):
    """An input failed or was refused. The command line exits with 1."""


class UsageError(SeaglintError):
    """The call itself is wrong, whatever the inputs hold. The command line exits with 2."""


class SetupError(SeaglintError):
    """The machine lacks a library or a model's weights, so that no input could succeed."""
