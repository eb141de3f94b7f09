"""Keeps the machines and the firewall in step with what EC2 says."""

import os
import shutil
import subprocess
from pathlib import Path

from bed import layout
from bed.nodes import firewall, network
from bed.nodes.quick.machine import QuickMachine
from bed.nodes.real import cgroups
from bed.nodes.real.machine import RealMachine
from bed.nodes.virtual.machine import VirtualMachine
from bed.services.ec2 import lifecycle
from bed.standins.downloads import Downloads

BRIEF_STATES = ("stopping", "shutting-down")
REAL_IMAGE = "SKY_LAUNCH_BED_REAL_IMAGE"  # as `enter` sets it


class AptMirror(Downloads):
    port = layout.APT_MIRROR[1]


class Fleet:
    def __init__(self, image, no_nodes):
        self._image = Path(image)
        self._why_not = no_nodes or self._try_host()
        self._cloud = self._insider = self._ruleset = self._mirror = None
        self._real = False
        self._machines, self._hosts = {}, {}

    def _try_host(self):
        """Returns why this host's tools or kernel cannot carry nodes, or None."""
        try:
            network.prepare()
            network.run(["nft", "--check", "--file", "-"], firewall.ruleset([], "0.0.0.0", None))
            trial = layout.SCRATCH / "trial"
            for name in ("upper", "work"):
                (trial / name).mkdir(parents=True)
            layers = f"lowerdir={self._image},upperdir={trial}/upper,workdir={trial}/work"
            network.run(["unshare", "--mount", "mount", "-toverlay", "-o", layers, "trial", trial])
            network.run(["unshare", "--time", "true"])
        except (OSError, subprocess.CalledProcessError) as error:
            return f"this host cannot carry nodes: {error} {getattr(error, 'stderr', '')}"
        return None

    def why_not(self, real=False):
        if self._why_not or not real:
            return self._why_not
        if REAL_IMAGE not in os.environ:
            return "real nodes need root and their image: run tests/bed/real-image to see why"
        try:
            cgroups.remove(cgroups.make())
        except OSError as error:
            return f"real nodes need a cgroup of their own: {error}"
        return None

    def serve(self, cloud, real=False):
        """Ends every machine, and then follows this cloud, if there is one."""
        if cloud and (reason := self.why_not(real)):
            raise RuntimeError(reason)
        if real and not self._mirror:
            self._mirror = AptMirror(Path(os.environ[REAL_IMAGE], "packages")).__enter__()
        self._real = real
        for key in list(self._machines):
            self._machines.pop(key).kill()
        for disk in layout.DISKS.iterdir():
            shutil.rmtree(disk)
        for mount_target in layout.PORTAL.glob("efs-*"):
            mount_target.unlink()
        if bool(cloud) != bool(self._cloud):
            network.route_public_range(bool(cloud))
        self._cloud, self._insider = cloud, None
        if cloud:
            cloud.on_change = self.synchronize
            self.synchronize()

    def join_vpc(self, region, vpc_id, groups):
        vpc_id = vpc_id or region.default_vpc().id
        subnet = next(each for each in region.subnets.values() if each.vpc_id == vpc_id)
        (address,) = region.free_addresses(subnet, 1)
        region.cloud.store("addresses held")[address] = True
        self._insider = firewall.Host(address, vpc_id, frozenset(groups))
        region.cloud.on_change()
        return address

    def pid_of(self, instance_id):
        """The pid of a machine's init, or None if the instance is not running now."""
        if self._cloud is None:
            raise RuntimeError("instances have no machines here: use the fixture `nodes`")
        machine = self._machines.get(instance_id)
        return machine.pid if machine and machine.instance.state == "running" else None

    def reaches(self, address, service):
        """Whether the machine at this address has a way to a service, by its signing name."""
        host = self._hosts.get(address)
        return host is not None and (host.outside is not None or service in host.endpoints)

    def synchronize(self):
        for key, machine in list(self._machines.items()):
            if machine.instance.state in BRIEF_STATES:
                machine.ask_to_stop()
            elif machine.instance.state != "running":
                self._machines.pop(key).kill()
            elif machine.take_reboot_order():
                machine.ask_to_reboot()
        booting = [
            self._boot(region, instance)
            for region in self._cloud.store("ec2").values()
            for instance in region.instances.values()
            if instance.state == "running" and instance.id not in self._machines
            if instance.instance_type not in self._cloud.settings.never_boot
        ]
        self._machines |= {machine.instance.id: machine for machine in booting}
        self._update_firewall()
        for machine in booting:
            machine.connect()

    def _boot(self, region, instance):
        if self._real:
            kind = VirtualMachine if self._cloud.settings.virtual_machines else RealMachine
            return kind(region, instance, Path(os.environ[REAL_IMAGE]))
        return QuickMachine(region, instance, self._image)

    def _update_firewall(self):
        hosts = [firewall.Host.of(each.region, each.instance) for each in self._machines.values()]
        self._hosts = {host.private: host for host in hosts}
        ruleset = firewall.ruleset(hosts, self._cloud.settings.caller_address, self._insider)
        if ruleset != self._ruleset:
            network.run(["nft", "--file", "-"], ruleset)
            self._ruleset = ruleset

    def notice_exits(self):
        """A machine that has powered itself off takes its instance along; any other boots again."""
        ended = [each for each in self._machines.values() if each.has_ended()]
        for machine in ended:
            self._machines.pop(machine.instance.id).kill()
            if machine.instance.state == "running" and not machine.wants_reboot():
                lifecycle.power_off(machine.region, machine.instance)
        if ended:
            self.synchronize()
