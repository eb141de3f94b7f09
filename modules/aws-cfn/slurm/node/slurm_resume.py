"""Slurm's ResumeProgram: launches a machine for each node of a host list."""

import sys
import time

import slurm_control
import slurm_design
import slurm_ledger
from slurm_cloud import FAILURES, Cloud, Shortage, code_of
from slurm_design import Design, Resource
from slurm_ledger import Ledger, Machine, log
from slurm_publish import publish

PASSING = ("", "RequestLimitExceeded", "InternalError", "ServiceUnavailable", "Unavailable")


def launch(cloud: Cloud, ledger: Ledger, resource: Resource, waiting: list[str]) -> None:
    """Takes each node that gets a machine off `waiting`. After a short reply it asks for the rest,
    which either brings them or brings the reason."""
    while waiting:
        for instance in cloud.launch(resource, len(waiting)):
            node = waiting.pop(0)
            ledger.machines[node] = Machine(instance.id, instance.address, time.time())
            log.info("%s is %s, at %s", node, instance.id, instance.address)
        ledger.save()


def resume(
    design: Design, cloud: Cloud, ledger: Ledger, resource: Resource, waiting: list[str]
) -> None:
    reason = ledger.hindrance(design, resource.key)
    try:
        if reason is None:
            launch(cloud, ledger, resource, waiting)
    except Shortage as shortage:
        trouble = ledger.trouble(resource.key)
        reason = trouble.shortage = str(shortage)
        trouble.shortage_until = time.time() + design.retry_seconds
    except FAILURES as error:
        reason = str(error).split(" Encoded authorization")[0]
        if code_of(error) not in PASSING:
            ledger.count_failure(resource.key, reason)
    if reason is None:
        return
    log.warning("no machine for %s: %s", ",".join(waiting), reason)
    if ledger.hindrance(design, resource.key):
        # Its other nodes go first, or the jobs would be given those next.
        waiting[:0] = [
            node.name
            for node in slurm_control.nodes().values()
            if design.resource_of.get(node.name) == resource and node.is_free_and_off
        ]
    slurm_control.mark_down(waiting, reason)


def main(hostlist: str) -> None:
    with slurm_ledger.opened() as ledger:
        design = slurm_design.applied()
        cloud = Cloud(design)
        names = [name for name in slurm_control.expand(hostlist) if name in design.resource_of]
        for name in names:
            if name in ledger.machines:  # the keeper ends it, as an orphan
                ledger.release(name)
        for resource in design.resources:
            if waiting := [name for name in names if design.resource_of[name] == resource]:
                try:
                    resume(design, cloud, ledger, resource, waiting)
                except slurm_control.SlurmError as error:
                    log.error("%s", error)
        publish(design, cloud, ledger)


if __name__ == "__main__":
    slurm_ledger.start_log("resume")
    try:
        main(sys.argv[1])
    except Exception:
        log.exception("cannot resume %s", sys.argv[1:])
        raise
