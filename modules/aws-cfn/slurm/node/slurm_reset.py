"""sky-slurm-reset [QUEUE...]: lets compute resources launch again that were stopped or waiting."""

import sys

import slurm_design
import slurm_ledger


def main(queues: list[str]) -> None:
    resources = slurm_design.applied().resources
    known = sorted({resource.queue for resource in resources})
    if unknown := [queue for queue in queues if queue not in known]:
        sys.exit(f"there is no queue '{unknown[0]}'; there are: {', '.join(known)}")
    with slurm_ledger.opened() as ledger:
        for resource in resources:
            if not queues or resource.queue in queues:
                ledger.troubles.pop(resource.key, None)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except PermissionError:
        sys.exit("run this with sudo")
