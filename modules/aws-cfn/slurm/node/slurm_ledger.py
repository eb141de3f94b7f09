"""The head's memory: which instance is which node, and what troubles each compute resource."""

import contextlib
import fcntl
import json
import logging
import logging.handlers
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from slurm_design import Design

FOLDER = Path("/var/lib/sky-launch-slurm")
LOGS = Path("/var/log/sky-launch-slurm")
CONSOLE_PATIENCE = 600

log = logging.getLogger("sky-launch")


@dataclass
class Machine:
    instance: str
    address: str | None
    launched: float
    joined: bool = False
    in_slurm: bool = False
    in_table: bool = False
    in_dns: bool = False


@dataclass
class Trouble:
    """Of one compute resource. The console of `instance` is still awaited."""

    failures: int = 0
    reason: str = ""
    instance: str | None = None
    console_until: float = 0
    shortage: str = ""
    shortage_until: float = 0


@dataclass
class Ledger:
    machines: dict[str, Machine] = field(default_factory=dict)
    troubles: dict[str, Trouble] = field(default_factory=dict)
    stale_rows: list[str] = field(default_factory=list)
    stale_records: dict[str, str] = field(default_factory=dict)

    def trouble(self, resource: str) -> Trouble:
        return self.troubles.setdefault(resource, Trouble())

    def release(self, node: str) -> str:
        """Forgets a node's machine, and gives its instance. If that lives on, it is an orphan."""
        machine = self.machines.pop(node)
        if node not in self.stale_rows:
            self.stale_rows.append(node)
        if machine.address:
            self.stale_records[node] = machine.address
        return machine.instance

    def count_failure(self, resource: str, reason: str, instance: str | None = None) -> None:
        trouble = self.trouble(resource)
        trouble.failures += 1
        trouble.reason, trouble.instance = reason, instance
        trouble.console_until = time.time() + CONSOLE_PATIENCE
        log.warning("%s: failure %d: %s", resource, trouble.failures, reason)

    def is_tripped(self, design: Design, resource: str) -> bool:
        return self.trouble(resource).failures >= design.boot_failures

    def hindrance(self, design: Design, resource: str) -> str | None:
        """Why no machine of the resource may be launched now."""
        trouble = self.trouble(resource)
        if self.is_tripped(design, resource):
            return f"stopped after {trouble.failures} failures: {trouble.reason}"
        return trouble.shortage if time.time() < trouble.shortage_until else None

    def save(self) -> None:
        text = json.dumps(asdict(self), indent=1)
        with contextlib.suppress(FileNotFoundError):
            if (FOLDER / "ledger.json").read_text() == text:
                return
        replace_file(FOLDER / "ledger.json", text)


def replace_file(path: Path, text: str, mode: int = 0o644) -> None:
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    with draft.open("x") as file:
        file.write(text)
        file.flush()
        os.fchmod(file.fileno(), mode)
        os.fsync(file.fileno())
    draft.replace(path)


def _read() -> Ledger:
    try:
        stored = json.loads((FOLDER / "ledger.json").read_text())
    except FileNotFoundError:
        return Ledger()
    return Ledger(
        {node: Machine(**each) for node, each in stored["machines"].items()},
        {resource: Trouble(**each) for resource, each in stored["troubles"].items()},
        stored["stale_rows"],
        stored["stale_records"],
    )


@contextlib.contextmanager
def opened() -> Iterator[Ledger]:
    """One program holds it at a time, so none takes a launch in progress for an orphan."""
    lock = os.open(FOLDER, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ledger = _read()
        try:
            yield ledger
        finally:
            ledger.save()
    finally:
        os.close(lock)


def start_log(program: str) -> None:
    handler = logging.handlers.RotatingFileHandler(
        LOGS / f"{program}.log", maxBytes=8 << 20, backupCount=2
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
