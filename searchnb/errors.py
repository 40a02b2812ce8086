"""Every error that a user can cause, and the one warning."""


class SearchNBError(Exception):
    """Base class. The message is one line that names the cause."""


class InputError(SearchNBError, ValueError):
    """A text, label, option or source file that cannot be used."""


class CollectionError(SearchNBError):
    """A collection is missing, empty, too new, or cannot be read or written."""


class BusyError(CollectionError):
    """Another writer held the collection for longer than the time limit."""


class PrecisionWarning(UserWarning):
    """The precision that was asked for cannot be had, for some classes or for all."""


class DamageError(CollectionError):
    """A file of the collection is not what was committed."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return f"the collection is damaged: {self.problem}; run `searchnb check --repair`"
