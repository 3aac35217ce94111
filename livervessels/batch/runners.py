"""Where cases run. Each runner gives every task's key with its cause of failure, or with ""."""

from collections.abc import Iterator
from typing import Any

from livervessels.batch.case import run_case
from livervessels.values.errors import InputError, WorkerError, unusable
from livervessels.worker.client import Job

Tasks = dict[str, tuple[Any, ...]]  # The arguments of `run_case`.


def run_here(tasks: Tasks) -> Iterator[tuple[str, str]]:
    """In one warm child process, so that a case which kills it costs only that case."""
    for key, arguments in tasks.items():
        try:
            Job("case", *arguments).wait()
            yield key, ""
        except (InputError, WorkerError) as error:
            yield key, str(error)


def run_on_cluster(tasks: Tasks, address: str) -> Iterator[tuple[str, str]]:
    try:
        import distributed
    except ImportError as error:
        raise InputError('A cluster needs Dask: pip install "livervessels[cluster]".') from error
    try:
        client = distributed.Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client:
        keys = {client.submit(_cause, *task, pure=False): key for key, task in tasks.items()}
        for future in distributed.as_completed(keys, loop=client.loop):
            try:
                yield keys[future], future.result()
            except distributed.KilledWorker:
                yield (
                    keys[future],
                    "Every worker that took this case died, perhaps for lack of memory.",
                )
            except Exception as error:  # As in a local worker, the user gets its cause.
                yield keys[future], f"The run stopped ({type(error).__name__}: {error})."


def _cause(*arguments: Any) -> str:
    try:
        run_case(*arguments)
    except InputError as error:
        return str(error)
    except OSError as error:
        return unusable(error)
    return ""
