"""Keeps Slurm and EC2 in step: static nodes, lost nodes, shortages, the breaker and orphans."""

import json
import re
import time
from collections import defaultdict
from typing import Any

import slurm_control
import slurm_design
import slurm_ledger
from slurm_cloud import FAILURES, Cloud, Instance
from slurm_control import Node
from slurm_design import Design
from slurm_ledger import LOGS, Ledger, Machine, log
from slurm_publish import publish

REPORT_ROW = "sky-launch.report"  # no node's name has a dot
HEARTBEAT_SECONDS = 60
UNLISTED_SECONDS = 300  # for so long EC2 may not list what it has launched
CONSOLES_KEPT = 100
NOT_THE_NODES_FAULT = ("Server.Spot", "Server.InsufficientInstanceCapacity")


class Round:
    """One look at everything, while no launch is in progress."""

    def __init__(self, design: Design, cloud: Cloud, ledger: Ledger) -> None:
        self.design, self.cloud, self.ledger = design, cloud, ledger
        self.nodes: dict[str, Node] = {}
        self.instances: dict[str, Instance] = {}
        self.problems: list[str] = []

    def run(self) -> None:
        """Unknown is never gone: without both lists, nothing is judged."""
        try:
            self.nodes = slurm_control.nodes()
            self.instances = self.cloud.instances()
        except FAILURES as error:
            self._note(error)
            return
        for step in (self._judge, self._read_consoles, self._end_orphans, self._steer):
            try:
                step()
            except FAILURES as error:
                self._note(error)
        self.problems += publish(self.design, self.cloud, self.ledger)

    def _note(self, error: Exception) -> None:
        self.problems.append(str(error))
        log.error("%s", error)

    def _judge(self) -> None:
        for name, machine in list(self.ledger.machines.items()):
            if name in self.nodes and name in self.design.resource_of:
                self._judge_machine(self.nodes[name], machine)
            else:
                self.ledger.release(name)
        for name in self.design.resource_of.keys() & self.nodes.keys():
            if self.nodes[name].has_joined and name not in self.ledger.machines:
                self._adopt(self.nodes[name])

    def _judge_machine(self, node: Node, machine: Machine) -> None:
        """The launch's reply is trusted: a list that lacks an address proves nothing."""
        instance = self.instances.get(machine.instance)
        resource = self.design.resource_of[node.name].key
        machine.address = machine.address or (instance.address if instance else None)
        if node.has_joined and not machine.joined:
            machine.joined = True
            self.ledger.trouble(resource).failures = 0
        fault = self._fault(node, machine, instance)
        if fault is None and not node.is_leaving:
            return
        self.ledger.release(node.name)
        if fault is None:
            return
        log.warning("%s (%s) %s", node.name, machine.instance, fault)
        blameless = instance is not None and instance.reason.startswith(NOT_THE_NODES_FAULT)
        if not machine.joined and not blameless:
            self.ledger.count_failure(resource, f"{node.name} {fault}", machine.instance)
        if not node.is_leaving:
            slurm_control.mark_down([node.name], f"{machine.instance} {fault}")

    def _fault(self, node: Node, machine: Machine, instance: Instance | None) -> str | None:
        age = time.time() - machine.launched
        if instance is None and age > UNLISTED_SECONDS:
            return "is unknown to EC2"
        if instance is not None and not instance.is_alive:
            when = "" if machine.joined else " before it joined"
            return f"ended{when} ({instance.reason or instance.state})"
        if machine.joined:
            return f"is down ({node.reason})" if node.is_broken else None
        if "INVALID_REG" in node.flags:
            return f"was refused by Slurm ({node.reason})"
        if node.reason.startswith(slurm_control.TIMED_OUT) or age > self.design.boot_seconds:
            return f"did not join within {self.design.boot_seconds} s"
        return None

    def _adopt(self, node: Node) -> None:
        """A node that works and is not in the ledger, which must have been lost."""
        for instance in self.instances.values():
            if instance.is_alive and instance.address == node.address:
                self.ledger.machines[node.name] = Machine(
                    instance.id, instance.address, time.time(), joined=True, in_slurm=True
                )
                return
        if node.name not in self.ledger.stale_rows:
            slurm_control.mark_down([node.name], "it has no instance")

    def _read_consoles(self) -> None:
        """EC2 may have a console's text only some minutes after the instance has ended."""
        for trouble in self.ledger.troubles.values():
            if trouble.instance is None or time.time() > trouble.console_until:
                continue
            if text := self.cloud.console(trouble.instance):
                path = LOGS / f"console-{trouble.instance}.log"
                path.write_text(text)
                if said := re.findall(r"sky-launch: (.*\S)", text):
                    trouble.reason += f"; its last words: {said[-1]}"
                trouble.reason += f"; see {path}"
                trouble.instance = None
                kept = sorted(LOGS.glob("console-*.log"), key=lambda each: each.stat().st_mtime)
                for old in kept[:-CONSOLES_KEPT]:
                    old.unlink()

    def _end_orphans(self) -> None:
        known = {machine.instance for machine in self.ledger.machines.values()}
        orphans = [
            each.id for each in self.instances.values() if not (each.is_ended or each.id in known)
        ]
        if orphans:
            log.info("ending what is no node: %s", " ".join(orphans))
            self.cloud.terminate(orphans)

    def _steer(self) -> None:
        """Moves each node that has no machine a step towards where it should be."""
        self.nodes = slurm_control.nodes()
        barred: dict[str, list[str]] = defaultdict(list)
        broken, mended, wanted = [], [], []
        for name, resource in self.design.resource_of.items():
            node = self.nodes.get(name)
            if node is None or name in self.ledger.machines:
                continue
            hindrance = self.ledger.hindrance(self.design, resource.key)
            if not node.is_off:
                if node.is_broken and not node.is_leaving:
                    broken.append(name)
            elif hindrance is not None:
                outdated = node.is_broken and node.reason != slurm_control.reason_for(hindrance)
                if node.is_free_and_off or outdated:
                    barred[hindrance].append(name)
            elif node.is_broken:
                mended.append(name)
            elif node.is_free_and_off and name in self.design.static:
                wanted.append(name)
        for hindrance, names in barred.items():
            slurm_control.mark_down(names, hindrance)
        slurm_control.power_down(broken)
        slurm_control.return_to_service(mended)
        slurm_control.power_up(wanted)

    def report(self) -> dict[str, Any]:
        """For `stack status`. Nodes that are simply off are left out."""
        resources = {}
        for key in (resource.key for resource in self.design.resources):
            trouble = self.ledger.trouble(key)
            if self.ledger.is_tripped(self.design, key):
                resources[key] = {"state": "stopped", "reason": trouble.reason}
            elif time.time() < trouble.shortage_until:
                resources[key] = {"state": "waiting", "reason": trouble.shortage}
            elif trouble.failures > 0:
                resources[key] = {"state": "failing", "reason": trouble.reason}
        nodes = {
            name: [node.state, node.reason.removeprefix(slurm_control.OURS)[:80]]
            for name, node in self.nodes.items()
            if not (node.is_free_and_off or (node.is_off and node.is_broken))
        }
        return {"nodes": nodes, "resources": resources, "problems": self.problems}


def main() -> None:
    """It is started afresh whenever the design changes."""
    design = slurm_design.applied()
    cloud = Cloud(design)
    reported, reported_at = "", 0.0
    while True:
        with slurm_ledger.opened() as ledger:
            this = Round(design, cloud, ledger)
            this.run()
            report = json.dumps(this.report(), separators=(",", ":"))
        if report != reported or time.time() > reported_at + HEARTBEAT_SECONDS:
            try:
                cloud.write_rows([{"Id": REPORT_ROW, "Report": report, "At": f"{time.time():.0f}"}])
                reported, reported_at = report, time.time()
            except FAILURES as error:
                log.error("cannot report: %s", error)
        time.sleep(design.round_seconds)


if __name__ == "__main__":
    slurm_ledger.start_log("keeper")
    try:
        main()
    except Exception:
        log.exception("the keeper ends, to be started again")
        raise
