"""TensorFlow's status codes, and an exception class for each but OK."""

from typing import ClassVar

from tenon import _core

_CODES: dict[str, int] = _core.code_table()
_CLASSES: "dict[int, type[OpError]]" = {}

OK = _CODES["OK"]
CANCELLED = _CODES["CANCELLED"]
UNKNOWN = _CODES["UNKNOWN"]
INVALID_ARGUMENT = _CODES["INVALID_ARGUMENT"]
DEADLINE_EXCEEDED = _CODES["DEADLINE_EXCEEDED"]
NOT_FOUND = _CODES["NOT_FOUND"]
ALREADY_EXISTS = _CODES["ALREADY_EXISTS"]
PERMISSION_DENIED = _CODES["PERMISSION_DENIED"]
RESOURCE_EXHAUSTED = _CODES["RESOURCE_EXHAUSTED"]
FAILED_PRECONDITION = _CODES["FAILED_PRECONDITION"]
ABORTED = _CODES["ABORTED"]
OUT_OF_RANGE = _CODES["OUT_OF_RANGE"]
UNIMPLEMENTED = _CODES["UNIMPLEMENTED"]
INTERNAL = _CODES["INTERNAL"]
UNAVAILABLE = _CODES["UNAVAILABLE"]
DATA_LOSS = _CODES["DATA_LOSS"]
UNAUTHENTICATED = _CODES["UNAUTHENTICATED"]


class OpError(Exception):
    """The base of the classes below."""

    error_code: ClassVar[int] = UNKNOWN

    def __init__(self, *args: object) -> None:
        """Takes the message, or TensorFlow's `(node_def, op, message)`."""
        super().__init__(*args[2:3] or args)

    def __init_subclass__(cls, code: int | None = None) -> None:
        if code is not None:
            cls.error_code = code
            _CLASSES[code] = cls

    @property
    def message(self) -> str:
        return str(self)


class CancelledError(OpError, code=CANCELLED):
    """The run was stopped."""


class UnknownError(OpError, code=UNKNOWN):
    """A plugin failed without a known code."""


class InvalidArgumentError(OpError, code=INVALID_ARGUMENT):
    """A type, shape, value or name is wrong."""


class DeadlineExceededError(OpError, code=DEADLINE_EXCEEDED):
    """The time ran out."""


class NotFoundError(OpError, code=NOT_FOUND):
    """There is no such file, device or plugin."""


class AlreadyExistsError(OpError, code=ALREADY_EXISTS):
    """The name is taken."""


class PermissionDeniedError(OpError, code=PERMISSION_DENIED):
    """The system refused access."""


class ResourceExhaustedError(OpError, code=RESOURCE_EXHAUSTED):
    """Memory ran out, or a size is over a limit."""


class FailedPreconditionError(OpError, code=FAILED_PRECONDITION):
    """The state of the process forbids it."""


class AbortedError(OpError, code=ABORTED):
    """The work was given up, and may be tried again."""


class OutOfRangeError(OpError, code=OUT_OF_RANGE):
    """The end of a range was passed."""


class UnimplementedError(OpError, code=UNIMPLEMENTED):
    """The op, type or file feature is not supported."""


class InternalError(OpError, code=INTERNAL):
    """A fault in Tenon or in a plugin."""


class UnavailableError(OpError, code=UNAVAILABLE):
    """The device is known, and cannot be used here."""


class DataLossError(OpError, code=DATA_LOSS):
    """A file is damaged or cut short."""


class UnauthenticatedError(OpError, code=UNAUTHENTICATED):
    """Credentials are missing."""


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    return _CLASSES[error_code]


def _from_code(code: int, message: str) -> OpError:
    return _CLASSES.get(code, UnknownError)(message)
