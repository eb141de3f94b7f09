"""Follows the stack: applies each new design to Slurm, and tells CloudFormation how that went."""

import dataclasses
import json
import os
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import boto3
import slurm_conf
import slurm_control
import slurm_design
import slurm_fetch
import slurm_ledger
from slurm_cloud import CLIENT, FAILURES
from slurm_control import SlurmError, run
from slurm_design import APPLIED, LONGEST_ROUND, PROGRAMS, Design, Resource
from slurm_ledger import Ledger, log, replace_file

ANSWERED = PROGRAMS / "answered"
SLURMCTLD_LOG = Path("/var/log/slurm/slurmctld.log")
START_SECONDS = 60


class Refusal(Exception):
    pass


def _hardware(resource: Resource | None) -> Resource | None:
    """All that a machine which is up must still agree with."""
    return resource and dataclasses.replace(resource, version="", static=0, maximum=0, price=0)


def _retire(old: Design, new: Design, ledger: Ledger) -> None:
    """Gives up the machines of nodes that go, or become another type."""
    nodes = slurm_control.nodes()
    outdated = [
        name
        for name, resource in old.resource_of.items()
        if name in nodes and _hardware(resource) != _hardware(new.resource_of.get(name))
    ]
    if busy := [name for name in outdated if nodes[name].is_busy]:
        raise Refusal(
            f"jobs run on {', '.join(busy[:5])}, which this update would remove or change; "
            "wait for them, or cancel them"
        )
    dropped = {each.queue for each in old.resources} - {each.queue for each in new.resources}
    if waiting := sorted(dropped & slurm_control.queues_with_jobs()):
        raise Refusal(
            f"jobs wait in {waiting[0]}, which this update would remove; move or cancel them"
        )
    slurm_control.power_down(name for name in outdated if not nodes[name].is_leaving)
    for name in ledger.machines.keys() & outdated:
        ledger.release(name)


def _restart(files: dict[Path, str]) -> None:
    """Jobs run on meanwhile. Nothing less than a restart has Slurm take new nodes."""
    for path, text in files.items():
        replace_file(path, text)
    try:
        run("systemctl", "restart", "slurmctld")
        deadline = time.monotonic() + START_SECONDS
        while not _answers() and time.monotonic() < deadline:
            run("systemctl", "is-active", "slurmctld")
            time.sleep(0.2)
        run("scontrol", "reconfigure")
    except SlurmError as error:
        raise Refusal(f"slurmctld does not start: {_complaint()}") from error


def _answers() -> bool:
    try:
        return "is UP" in run("scontrol", "ping")
    except SlurmError:
        return False


def _complaint() -> str:
    """A file that cannot be parsed stops slurmctld before it opens its log."""
    try:
        run("scontrol", "show", "hostnames", "any")
    except SlurmError as error:
        return " ".join(str(error).split())
    lines = SLURMCTLD_LOG.read_text().splitlines() if SLURMCTLD_LOG.exists() else []
    return " ".join(lines[-2:])


def apply(document: dict[str, Any]) -> None:
    new = Design(document)
    with slurm_ledger.opened() as ledger:
        old = slurm_design.applied() if APPLIED.exists() else None
        files = slurm_conf.files(new)
        before = {path: path.read_text() for path in files if path.exists()}
        if old is not None:
            _retire(old, new, ledger)
        try:
            if old is None or files != before:
                _restart(files)
        except Refusal:
            if old is not None:
                _restart(before)
            raise
        replace_file(APPLIED, json.dumps(document, indent=1))
        for resource in new.resources:
            if old is None or resource not in old.resources:
                ledger.troubles.pop(resource.key, None)
        run("systemctl", "restart", "sky-slurm-keeper")


def signal(url: str, failure: str | None) -> None:
    answer = {"Status": "FAILURE" if failure else "SUCCESS", "UniqueId": "head", "Data": ""}
    body = json.dumps(answer | {"Reason": (failure or "applied")[:1000]}).encode()
    request = urllib.request.Request(url, body, {"Content-Type": ""}, method="PUT")
    try:
        urllib.request.urlopen(request, timeout=30).close()
    except urllib.error.HTTPError as error:
        if error.code >= 500:
            raise
        log.info("nobody waits for an answer any more: %s", error)  # as after a rollback


def follow(client: Any, stack: str, outcomes: dict[str, str | None]) -> None:
    metadata = slurm_fetch.fetch(client, stack)
    if slurm_fetch.install(metadata["Programs"]):
        os.execv(f"{PROGRAMS}/run.sh", [f"{PROGRAMS}/run.sh", "follow"])
    order = json.dumps([metadata["Signal"], metadata["Design"]], sort_keys=True)
    if ANSWERED.exists() and ANSWERED.read_text() == order:
        return
    if order not in outcomes:
        outcomes[order] = None
        try:
            apply(metadata["Design"])
        except Exception as error:
            log.exception("the stack's design is not applied")
            outcomes[order] = str(error) or repr(error)
    signal(metadata["Signal"], outcomes[order])
    replace_file(ANSWERED, order, 0o600)
    outcomes.clear()


def main() -> None:
    region, stack = (PROGRAMS / "stack").read_text().split()
    client = boto3.client("cloudformation", region, config=CLIENT)
    outcomes: dict[str, str | None] = {}  # of what is done, but not yet told
    while True:
        try:
            follow(client, stack, outcomes)
        except (*FAILURES, OSError) as error:
            log.error("cannot follow the stack: %s", error)
        time.sleep(slurm_design.applied().round_seconds if APPLIED.exists() else LONGEST_ROUND)


if __name__ == "__main__":
    slurm_ledger.start_log("follow")
    main()
