"""Slurm's SuspendProgram: ends the machines of a host list. The keeper ends what it misses."""

import sys

import slurm_control
import slurm_design
import slurm_ledger
from slurm_cloud import Cloud
from slurm_ledger import log
from slurm_publish import publish


def main(hostlist: str) -> None:
    with slurm_ledger.opened() as ledger:
        design = slurm_design.applied()
        cloud = Cloud(design)
        # While this waited for the ledger, a node may have been given a new machine.
        nodes = slurm_control.nodes()
        names = [
            name
            for name in slurm_control.expand(hostlist)
            if name in ledger.machines and (name not in nodes or nodes[name].is_leaving)
        ]
        instances = [ledger.release(name) for name in names]
        log.info("ending %s: %s", hostlist, " ".join(instances) or "no machine")
        cloud.terminate(instances)
        publish(design, cloud, ledger)


if __name__ == "__main__":
    slurm_ledger.start_log("suspend")
    try:
        main(sys.argv[1])
    except Exception:
        log.exception("cannot suspend %s", sys.argv[1:])
        raise
