"""Errors whose message is one plain sentence for the user."""


class InputError(ValueError):
    """An input cannot be used. The command line prints the message and exits with 2."""


class WorkerError(RuntimeError):
    """The worker process failed for a reason other than its input."""


def unusable(error: OSError) -> str:
    return f"{error.filename or 'A file'} cannot be used: {error.strerror or error}."
