"""What can go wrong, in words for the user."""

from typing import Any

from shapebeam.base.reasons import Reason


class ShapebeamError(Exception):
    """A job cannot be done. The message is one line that says why."""


class UsageError(ShapebeamError, ValueError):
    """An argument makes no sense."""


class NoShapeError(ShapebeamError, ValueError):
    """An input is blank, damaged or otherwise without a shape."""


class ConflictError(ShapebeamError):
    """Another writer committed to the collection first."""


class StorageError(ShapebeamError):
    """The collection's storage failed. Running the job again may well succeed."""


class OutOfReach(ShapebeamError):
    """A source, catalogue or file of masks is missing, or its storage does not answer."""


class BadInput(Exception):
    """One file cannot give a shape. It becomes a failure row, and the job goes on."""

    def __init__(self, code: Reason, message: str) -> None:
        super().__init__(message)
        self.code = code


def unreadable(location: str, error: Exception) -> ShapebeamError:
    kind = OutOfReach if isinstance(error, OSError) else ShapebeamError
    return kind(f"cannot read {location}: {getattr(error, 'strerror', None) or error}")


def scheduler_lost() -> ShapebeamError:
    return ShapebeamError("the Dask scheduler was lost; run it again to go on where it stopped")


def bad_setting(error: Any) -> UsageError:
    """From pydantic's ValidationError."""
    problem = error.errors()[0]
    message = problem.get("ctx", {}).get("error") or problem["msg"].lower()
    return UsageError(f"--{str(problem['loc'][0]).replace('_', '-')}: {message}")
