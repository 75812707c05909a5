"""Writing a file so that its name only ever refers to a whole one, which the right people read."""

import os
import secrets
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple

from outvote.core.stores import address_of, upload


class Restriction(NamedTuple):
    """A file or a folder that is closed to others."""

    group: int | None = None  # whose members may still read it
    folder: Path | None = None  # what is written inside it is just as closed already


class Audience(NamedTuple):
    """Who, besides its owner, may read what is made of some files. By default, everyone."""

    restrictions: frozenset[Restriction] = frozenset()

    @classmethod
    def of(cls, files: Iterable[Path]) -> "Audience":
        """Those who can read all of the files, and pass through the folders above them."""
        if any(map(address_of, files := [*files])):
            return OWNER_ONLY
        real = {each.resolve() for each in files}
        folders = {folder for each in real for folder in each.parents}
        return cls(frozenset(filter(None, map(_restriction, real | folders))))

    def mask(self, path: Path, group: int | None) -> int:
        """The permissions that a file may have there, if its group's bits are for that group."""
        groups = {each.group for each in self.restrictions if each.folder not in path.parents}
        if not groups:
            return 0o777
        return 0o770 if group is not None and groups == {group} else 0o700


OWNER_ONLY = Audience(frozenset({Restriction()}))


def _restriction(path: Path) -> Restriction | None:
    status, folder = path.stat(), path if path.is_dir() else None
    needed = stat.S_IXOTH if folder else stat.S_IROTH
    is_for_group = status.st_mode & (needed << 3) and not _has_acl(path)
    if is_for_group and status.st_mode & needed:
        return None
    return Restriction(status.st_gid if is_for_group else None, folder)


def _has_acl(path: Path) -> bool:
    """With an access control list, the mode no longer says who may read."""
    with suppress(
        AttributeError, OSError
    ):  # only Linux has the call, and only on some file systems
        return any("acl" in name and "default" not in name for name in os.listxattr(path))
    return False


_audiences: ContextVar[tuple[Audience, ...]] = ContextVar("audiences", default=())


@contextmanager
def only_for(audience: Audience) -> Iterator[None]:
    """Within this block, `replacing` opens no file to anyone else."""
    token = _audiences.set((*_audiences.get(), audience))
    try:
        yield
    finally:
        _audiences.reset(token)


def current_audience() -> Audience:
    """Of all `only_for` blocks around here, for a task that writes in another process."""
    return Audience(frozenset().union(*(each.restrictions for each in _audiences.get())))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once it is complete and on disk, or in a store."""
    if address := address_of(path):
        with tempfile.TemporaryDirectory(prefix="outvote-") as folder:
            with (copy := Path(folder, PurePath(address).name)).open("wb") as file:
                yield file
            upload(copy, address)
        return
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
    new, inherits_acl = probe.stat(), _has_acl(probe)
    probe.unlink()
    mode, audiences = stat.S_IMODE(new.st_mode), _audiences.get()
    if target.exists():
        mode, earlier = stat.S_IMODE(target.stat().st_mode), _restriction(target)
        audiences += (Audience(frozenset({earlier})),) if earlier else ()
    for audience in audiences:
        mode &= audience.mask(target, None if inherits_acl else new.st_gid)
    return mode
