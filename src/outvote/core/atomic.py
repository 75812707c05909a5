"""Writing a file so that its name only ever refers to a whole one, which the right people read."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, NamedTuple


class Audience(NamedTuple):
    """Who, besides its owner, may read what is made of some files."""

    everyone: bool = True
    group: int | None = None  # whose members may, if not everyone

    @classmethod
    def of(cls, files: Iterable[os.stat_result]) -> "Audience":
        closed = [each for each in files if not each.st_mode & stat.S_IROTH]
        groups = {each.st_gid if each.st_mode & stat.S_IRGRP else None for each in closed}
        return cls(not closed, groups.pop() if len(groups) == 1 else None)

    def mask(self, group: int | None) -> int:
        """The permissions that a file of that group may have."""
        if self.everyone:
            return 0o777
        return 0o770 if group is not None and group == self.group else 0o700


_audiences: ContextVar[tuple[Audience, ...]] = ContextVar("audiences", default=())


@contextmanager
def only_for(audience: Audience) -> Iterator[None]:
    """Within this block, `replacing` opens no file to anyone else."""
    token = _audiences.set((*_audiences.get(), audience))
    try:
        yield
    finally:
        _audiences.reset(token)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once it is complete and on disk."""
    target = Path(path).resolve()  # write through a link, and keep the link
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file")
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        mode = _permissions(target, partial)
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.chmod(mode)
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def _permissions(target: Path, probe: Path) -> int:
    """Those of the earlier file, or of any new one in its folder; less what the audience lacks."""
    probe.touch(exist_ok=False)  # shows what the umask and the folder give
    new = probe.stat()
    probe.unlink()
    mode = stat.S_IMODE((target.stat() if target.exists() else new).st_mode)
    for audience in _audiences.get():
        mode &= audience.mask(new.st_gid)
    return mode
