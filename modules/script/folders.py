#!/usr/bin/env python3
"""A whole provider for the module `script`: a cloud whose nodes are folders on this machine.

select     required  script program=/path/to/folders.py cloud=folders
provision  provider  script program=/path/to/folders.py cloud=folders
"""

import contextlib
import json
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import Any

Document = dict[str, Any]
ROOT = Path.home() / ".cache/folders-cloud"
ENTER = (
    'cd "$0" || exit 255; export HOME="$0" SKY_LAUNCH_NODE="$0" SKY_LAUNCH_LOGIN=$$; '
    'exec sh -c "$1"'
)


def homes(given: Document) -> list[Path]:
    """Names come from the cluster alone, so that destroy finds all that create may have made."""
    cluster = given["cluster"]
    return [ROOT / f"{cluster['cloud_name']}-{rank}" for rank in range(cluster["num_nodes"])]


def select(given: Document) -> Document:
    if given["resources"].get("cloud") != "folders":
        return {"status": "ignore"}  # it is free, and would otherwise win every launch
    if "accelerators" in given["resources"]:
        return {"reason": "Folders have no accelerators."}
    size = {"instance_type": "folder", "vcpus": 1, "memory_gib": 1}
    return {"offers": [{"cloud": "folders", "price": 0, "confined": True, **size}]}


def query(given: Document) -> Document:
    nodes = [
        {
            "id": home.name,
            "state": "running" if home.is_dir() else "gone",
            "private_ip": "127.0.0.1",
            "command": ["sh", "-c", ENTER, str(home)],
        }
        for home in homes(given)
    ]
    return {"nodes": nodes}


def create(given: Document) -> Document:
    for home in homes(given):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return query(given)


def destroy(given: Document) -> Document:
    marks = {os.fsencode(f"SKY_LAUNCH_NODE={home}") for home in homes(given)}
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if marks.intersection(environment.read_bytes().split(b"\0")):
                os.kill(int(environment.parent.name), signal.SIGKILL)
    for home in filter(Path.exists, homes(given)):
        shutil.rmtree(home)
    return {}


OPERATIONS = {"select": select, "create": create, "query": query, "destroy": destroy}

if sys.argv[1] in OPERATIONS:  # to print nothing is to answer `ignore`
    json.dump(OPERATIONS[sys.argv[1]](json.load(sys.stdin)), sys.stdout)
