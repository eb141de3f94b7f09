"""Makes /opt/sky-launch/python: this machine's python3, with boto3. It needs no pip.

The arguments are the URL of a folder of conda packages, and the lines of boto3.pins.
"""

import ctypes
import hashlib
import io
import mmap
import os
import subprocess
import sys
import tarfile
import time
import urllib.request
import venv
import zipfile
from pathlib import Path

HOME = Path("/opt/sky-launch")
PYTHON = HOME / "venv/bin/python3"
IS_RECENT = "import boto3; exit([int(n) for n in boto3.__version__.split('.')[:2]] < [1, 34])"


def fetch(url: str, digest: str) -> bytes:
    for pause in (0, 1, 2, 4, 8):
        time.sleep(pause)
        try:
            request = urllib.request.Request(url, headers={"User-Agent": "sky-launch"})
            data: bytes = urllib.request.urlopen(request, timeout=60).read()
        except Exception as error:
            problem = str(error)
            continue
        if hashlib.sha256(data).hexdigest() == digest:
            return data
        problem = "it is not the pinned file"
        break
    sys.exit(f"cannot install boto3 from {url}: {problem}. See the setting aws.boto3_source")


def unzstd(data: bytes) -> bytes:
    """Python has no zstd before 3.14, but dpkg and rpm bring its library."""
    decompress = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    decompress.restype = size = ctypes.c_size_t
    room = mmap.mmap(-1, 1 << 28)
    start = ctypes.byref(ctypes.c_char.from_buffer(room))
    return room[: decompress(start, size(len(room)), data, size(len(data)))]


def unpack(package: bytes, folder: Path) -> None:
    outer = zipfile.ZipFile(io.BytesIO(package))
    inner = next(outer.read(name) for name in outer.namelist() if name.startswith("pkg-"))
    with tarfile.open(fileobj=io.BytesIO(unzstd(inner))) as files:
        for member in files:
            if member.name.startswith("site-packages/") and (file := files.extractfile(member)):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(file.read())


os.umask(0o022)
venv.create(HOME / "venv", system_site_packages=True, symlinks=True)
if subprocess.call([PYTHON, "-I", "-c", IS_RECENT], stderr=subprocess.DEVNULL):
    library = HOME / f"venv/lib/python3.{sys.version_info.minor}"
    for digest, name in map(str.split, sys.argv[2].splitlines()):
        unpack(fetch(f"{sys.argv[1].rstrip('/')}/{name}", digest), library)
    subprocess.check_call([PYTHON, "-I", "-c", IS_RECENT])
(HOME / "python").write_text(f'#!/bin/sh\nexec {PYTHON} -E -s "$@"\n')
(HOME / "python").chmod(0o755)
