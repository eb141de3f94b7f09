"""slurm_fetch.py REGION STACK: gets the head's programs and design from the stack's metadata."""

import json
import sys
from pathlib import Path
from typing import Any

import boto3

PROGRAMS = Path("/opt/sky-launch/slurm")


def fetch(client: Any, stack: str) -> dict[str, Any]:
    reply = client.describe_stack_resource(StackName=stack, LogicalResourceId="Head")
    return dict(json.loads(reply["StackResourceDetail"]["Metadata"])["Slurm"])


def install(programs: dict[str, str]) -> bool:
    """Answers whether any has changed."""
    changed = False
    for name, text in programs.items():
        path, draft = PROGRAMS / name, PROGRAMS / f".{name}.new"
        if not path.exists() or path.read_text() != text:
            draft.write_text(text)
            draft.chmod(0o755 if text.startswith("#!") else 0o644)
            draft.replace(path)
            changed = True
    return changed


if __name__ == "__main__":
    metadata = fetch(boto3.client("cloudformation", sys.argv[1]), sys.argv[2])
    install(metadata["Programs"])
    (PROGRAMS / "stack").write_text(f"{sys.argv[1]} {sys.argv[2]}\n")
