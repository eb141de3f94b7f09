"""Makes Slurm, the table and the zone say what the ledger says. What fails is tried again later."""

import slurm_control
from slurm_cloud import FAILURES, Cloud
from slurm_design import PROGRAMS, Design
from slurm_ledger import Ledger, log


def _tell_slurm(_design: Design, _cloud: Cloud, ledger: Ledger) -> None:
    addresses = {
        node: machine.address
        for node, machine in ledger.machines.items()
        if machine.address and not machine.in_slurm
    }
    slurm_control.set_addresses(addresses)
    for node in addresses:
        ledger.machines[node].in_slurm = True


def _write_table(design: Design, cloud: Cloud, ledger: Ledger) -> None:
    head, head_address = (PROGRAMS / "head").read_text().split()
    common = {"HeadNodeHostname": head, "HeadNodePrivateIp": head_address}
    common |= {"Domain": design.domain} if design.domain else {}
    new = {node: machine for node, machine in ledger.machines.items() if not machine.in_table}
    rows = [{"Id": node, "InstanceId": machine.instance} | common for node, machine in new.items()]
    cloud.write_rows(rows, [node for node in ledger.stale_rows if node not in ledger.machines])
    ledger.stale_rows.clear()
    for machine in new.values():
        machine.in_table = True


def _write_zone(design: Design, cloud: Cloud, ledger: Ledger) -> None:
    addresses = {
        node: machine.address
        for node, machine in ledger.machines.items()
        if machine.address and not machine.in_dns
    }
    if design.zone:
        cloud.delete_records(ledger.stale_records)
    ledger.stale_records.clear()
    if design.zone:
        cloud.write_records(addresses)
    for node in addresses:
        ledger.machines[node].in_dns = True


def publish(design: Design, cloud: Cloud, ledger: Ledger) -> list[str]:
    """Gives the problems that it met."""
    problems = []
    for what, step in (("Slurm", _tell_slurm), ("the table", _write_table), ("DNS", _write_zone)):
        try:
            step(design, cloud, ledger)
        except FAILURES as error:
            problems.append(f"cannot update {what}: {error}")
            log.error("%s", problems[-1])
    return problems
