"""Failures that a user can act on. Their messages are shown as they are."""


class PmbError(Exception):
    """Something went wrong for a reason that the message names."""


class InvalidInputError(PmbError):
    """The request is malformed, and nothing was changed."""


class MissingPackageError(InvalidInputError):
    """The request needs a package that this install has left out."""


class NotFoundError(PmbError):
    """The request names something that is not there."""


class RefusedError(PmbError):
    """The request would undo a person's decision."""


class ChangedMeanwhileError(PmbError):
    """The memory is no longer as the person saw it. The message shows it as of `revision`."""

    def __init__(self, message: str, revision: int) -> None:
        super().__init__(message)
        self.revision = revision


class UnavailableError(PmbError):
    """The engine, the store or the model cannot be used."""


class SupersededError(UnavailableError):
    """The engine is from a newer install. If `program` is given, the command can be run again with it."""

    def __init__(self, message: str, program: list[str] | None = None) -> None:
        super().__init__(message)
        self.program = program


class DamagedError(UnavailableError):
    """A store's file is damaged, and must not be written to."""
