"""Writing so that an interrupted run leaves nothing that looks finished."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from livervessels.values.errors import InputError

DRAFT = ".partial-"


def check_free(folder: Path, names: Sequence[str]) -> None:
    """Refuse to overwrite: the user may have corrected these files."""
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder} already holds {taken[0]}: choose another or add --overwrite.")


@contextmanager
def replacing_all(folder: Path, names: Sequence[str]) -> Iterator[list[Path]]:
    """Yield draft paths, which move into `folder`, in order, when the block ends well."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder) as drafts:
        yield [Path(drafts, name) for name in names]
        if len(names) > 1:  # The last file vouches for the others, so an older one must go first.
            (folder / names[-1]).unlink(missing_ok=True)
        for name in names:
            Path(drafts, name).replace(folder / name)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path, which becomes `path` when the block ends well."""
    with replacing_all(path.parent, [path.name]) as (draft,):
        yield draft
