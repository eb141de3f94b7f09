"""Asks and tells slurmctld."""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

from slurm_design import batches

OURS = "sky-launch: "
TIMED_OUT = "ResumeTimeout reached"
SLURMS_OWN = (TIMED_OUT, "Not responding", "Node unexpectedly rebooted")
LONGEST_REASON = 400
NODES_IN_A_COMMAND = 1000
SHOWN_FLAGS = (
    "POWERING_UP",
    "POWERING_DOWN",
    "POWERED_DOWN",
    "DRAIN",
    "NOT_RESPONDING",
    "COMPLETING",
)


class SlurmError(Exception):
    pass


@dataclass(frozen=True)
class Node:
    name: str
    base: str
    flags: frozenset[str]
    address: str
    reason: str

    @property
    def is_off(self) -> bool:
        return "POWERED_DOWN" in self.flags

    @property
    def is_free_and_off(self) -> bool:
        return self.is_off and self.base == "IDLE" and not self.flags & {"DRAIN", "POWER_UP"}

    @property
    def is_leaving(self) -> bool:
        """Whether it is off, or Slurm has asked for that."""
        return self.is_off or "POWERING_DOWN" in self.flags

    @property
    def has_joined(self) -> bool:
        absent = self.flags & {"POWERING_UP", "NOT_RESPONDING", "INVALID_REG"}
        return not (absent or self.is_leaving or self.base == "DOWN")

    @property
    def is_busy(self) -> bool:
        return self.base in ("ALLOCATED", "MIXED") or "COMPLETING" in self.flags

    @property
    def is_broken(self) -> bool:
        """Whether it is down, and not on an administrator's word."""
        return self.base == "DOWN" and self.reason.startswith((OURS, *SLURMS_OWN))

    @property
    def state(self) -> str:
        return "+".join([self.base, *(flag for flag in SHOWN_FLAGS if flag in self.flags)]).lower()


def run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    except subprocess.TimeoutExpired as error:
        raise SlurmError(f"{command[0]} did not answer") from error
    if done.returncode != 0:
        raise SlurmError(f"{' '.join(command[:2])}: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def _field(entry: str, pattern: str) -> str:
    found = re.search(pattern, entry, re.MULTILINE)
    return found[1] if found else ""


def nodes() -> dict[str, Node]:
    found = {}
    for entry in re.split(r"^(?=NodeName=)", run("scontrol", "show", "nodes"), flags=re.MULTILINE):
        if name := _field(entry, r"^NodeName=(\S+)"):
            base, *flags = _field(entry, r"^\s+State=(\S+)").split("+")
            address = _field(entry, r"^\s+NodeAddr=(\S+)")
            reason = _field(entry, r"^\s+Reason=(.*?)(?: \[\S+@\S+\])?$")
            found[name] = Node(name, base, frozenset(flags), address, reason)
    return found


def expand(hostlist: str) -> list[str]:
    return run("scontrol", "show", "hostnames", hostlist).split()


def queues_with_jobs() -> set[str]:
    return set(run("squeue", "--all", "--noheader", "--format=%P").replace(",", " ").split())


def _update(names: Iterable[str], *settings: str) -> None:
    for batch in batches(list(names), NODES_IN_A_COMMAND):
        run("scontrol", "update", f"NodeName={','.join(batch)}", *settings)


def set_addresses(addresses: dict[str, str]) -> None:
    for batch in batches(list(addresses), NODES_IN_A_COMMAND):
        _update(batch, "NodeAddr=" + ",".join(addresses[name] for name in batch))


def reason_for(text: str) -> str:
    return (OURS + " ".join(text.replace('"', "'").split()))[:LONGEST_REASON].strip()


def mark_down(names: Iterable[str], why: str) -> None:
    """Their batch jobs go back to the queue."""
    _update(names, "State=DOWN", f"Reason={reason_for(why)}")


def power_down(names: Iterable[str]) -> None:
    _update(names, "State=POWER_DOWN_FORCE")


def power_up(names: Iterable[str]) -> None:
    _update(names, "State=POWER_UP")


def return_to_service(names: Iterable[str]) -> None:
    _update(names, "State=RESUME")
