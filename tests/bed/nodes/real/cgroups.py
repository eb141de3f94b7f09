"""The cgroups of real nodes: a folder for each world in the host's cgroup2 tree, and one in that
for each boot. A world holds a lock on its folder, so that others can tell what a killed one left.
"""

import contextlib
import fcntl
import functools
import os
import tempfile
from pathlib import Path

PREFIX = "sky-launch-bed-"
ROOT = Path("/sys/fs/cgroup")


def is_mixed():
    """Whether the host has the old hierarchies beside cgroup2."""
    return (ROOT / "unified").is_dir()


@functools.cache
def _own_cgroup():
    """It is remembered, as a world's first process is not in the /proc that its child mounts."""
    path = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    return (ROOT / "unified" if is_mixed() else ROOT) / path


@contextlib.contextmanager
def _locked(folder, mode=fcntl.LOCK_EX):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def remove(folder):
    """Removes a cgroup and those within it, unless a process is still there."""
    for path, _, _ in os.walk(folder, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(path)


def sweep():
    """Removes the folders of worlds that have ended."""
    with contextlib.suppress(OSError), _locked(_own_cgroup()):
        for folder in _own_cgroup().glob(PREFIX + "*"):
            with contextlib.suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                remove(folder)


@functools.cache
def _world_folder():
    with _locked(_own_cgroup()):
        folder = tempfile.mkdtemp(prefix=PREFIX, dir=_own_cgroup())
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    return folder


def make():
    """Returns a new, empty cgroup. It raises OSError where the host allows none."""
    folder = Path(tempfile.mkdtemp(prefix="node-", dir=_world_folder()))
    folder.chmod(0o755)
    if not (folder / "cgroup.controllers").exists():
        folder.rmdir()
        raise OSError(f"{_own_cgroup()} is not in a cgroup2 tree")
    return folder
