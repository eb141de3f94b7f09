"""pool-busy COMMAND...: runs a command while this machine is protected from scale-in."""

from __future__ import annotations

import fcntl
import os
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import boto3
from botocore.exceptions import BotoCoreError, ClientError

FOLDER = Path(__file__).parent
# A machine is in service, and a new role known, only a while after it has booted.
PATIENCE_SECONDS = 300
ROLE_SECONDS = 60
RETIRING = 75


def metadata(path: str) -> str:
    base = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254").rstrip("/")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(method: str, target: str, headers: dict[str, str]) -> str:
        request = urllib.request.Request(f"{base}/latest/{target}", None, headers, method=method)
        with opener.open(request, timeout=5) as reply:
            return str(reply.read().decode())

    token = ask("PUT", "api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"})
    return ask("GET", f"meta-data/{path}", {"X-aws-ec2-metadata-token": token})


def is_retiring() -> bool:
    try:
        return metadata("autoscaling/target-lifecycle-state") == "Terminated"
    except OSError:
        return False


def protect(region: str, group: str, *, busy: bool) -> None:
    """Work that cannot be protected is still worth doing, so in the end this only warns."""
    started = time.monotonic()
    while not is_retiring():
        try:
            boto3.Session(region_name=region).client("autoscaling").set_instance_protection(
                AutoScalingGroupName=group,
                InstanceIds=[metadata("instance-id")],
                ProtectedFromScaleIn=busy,
            )
        except (BotoCoreError, ClientError, OSError) as error:
            patience = PATIENCE_SECONDS if "ValidationError" in str(error) else ROLE_SECONDS
            if time.monotonic() - started < patience:
                time.sleep(2)
                continue
            state = "busy" if busy else "idle"
            sys.stderr.write(f"pool-busy: cannot mark this machine {state}: {error}\n")
        return


def run(command: list[str]) -> int:
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        sys.stderr.write(f"pool-busy: {error}\n")
        return 127
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: child.send_signal(received))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to the child too
    status = child.wait()
    return status if status >= 0 else 128 - status


def main(region: str, group: str, *command: str) -> int:
    """Each run shares one lock, and the last to end, which alone can have it all, unprotects."""
    if not command:
        sys.stderr.write("usage: pool-busy COMMAND...\n")
        return 2
    with (FOLDER / "turn.lock").open() as turn, (FOLDER / "holders.lock").open() as holders:
        fcntl.flock(turn, fcntl.LOCK_EX)
        fcntl.flock(holders, fcntl.LOCK_SH)
        protect(region, group, busy=True)
        fcntl.flock(turn, fcntl.LOCK_UN)
        if is_retiring():
            sys.stderr.write("pool-busy: this machine is being retired\n")
            return RETIRING
        status = run(list(command))
        fcntl.flock(turn, fcntl.LOCK_EX)
        try:
            fcntl.flock(holders, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return status
        protect(region, group, busy=False)
        return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
