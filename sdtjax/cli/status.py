"""What the command tells the shell. An error in sdtjax itself exits with 1, as Python does."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    BAD_INPUT = 2  # also Typer's status for a wrong option
    NOT_CONVERGED = 3
