"""A real node. It learns its keys and its user data from the metadata service, as on EC2.

Its disk starts with the trees in files/: `base` fits Debian to the bed, and the others imitate
what AWS's stock images add to it.
"""

import json
import signal
from pathlib import Path

from bed import layout
from bed.nodes.machine import Machine
from bed.nodes.real import cgroups
from bed.services.ec2 import images

HERE = Path(__file__).parent
POWER_OFF, REBOOT = signal.SIGRTMIN + 4, signal.SIGRTMIN + 5
# In a pid namespace, a reboot ends init by SIGHUP; without the right to it, systemd exits with 133.
REBOOT_STATUSES = (-signal.SIGHUP, 128 + signal.SIGHUP, 133)
# These would reach for the host's kernel, or wait for hardware that a node lacks.
MASKED = (
    *("apparmor.service", "console-getty.service", "systemd-firstboot.service"),
    *("dev-hugepages.mount", "sys-fs-fuse-connections.mount", "sys-kernel-config.mount"),
    *("sys-kernel-debug.mount", "sys-kernel-tracing.mount", "systemd-binfmt.service"),
    *("systemd-journald-audit.socket", "systemd-pstore.service", "systemd-networkd.service"),
    *("systemd-networkd.socket", "systemd-networkd-wait-online.service"),
)


class RealMachine(Machine):
    def __init__(self, region, instance, image):
        self._cgroup, self._stopping = cgroups.make(), False
        super().__init__(region, instance, image)
        self._extra.system_is_up = True

    @property
    def _has_docker(self):
        return self._spec.owner in (images.DEEP_LEARNING, images.ECS)

    @property
    def layers(self):
        names = ("docker", "root") if self._has_docker else ("root",)
        return [self._image / name for name in names]

    def _add_tree(self, name):
        """`name` is a folder in files/, or else an absolute path."""
        tree = HERE / "files" / name
        for path in tree.rglob("*"):
            if path.is_file():
                content = path.read_bytes()
                self._write(
                    path.relative_to(tree), content, 0o755 if content[:2] == b"#!" else 0o644
                )

    def _enable(self, unit):
        self._link(
            f"etc/systemd/system/multi-user.target.wants/{unit}", f"/usr/lib/systemd/system/{unit}"
        )

    def _furnish_disk(self):
        self._add_tree("base")
        for unit in MASKED:
            self._link(f"etc/systemd/system/{unit}", "/dev/null")
        addresses = " ".join(f"{k}={v}" for k, v in self.environment.items())
        self._write(
            "etc/systemd/system.conf.d/bed.conf", f"[Manager]\nDefaultEnvironment={addresses}\n"
        )
        self._write("etc/cloud/cloud.cfg.d/96-bed-places.cfg", json.dumps(self._cloud_config()))
        self._write(
            "etc/docker/daemon.json",
            json.dumps({"insecure-registries": [f"{layout.INTERNET_ADDRESS}/32"]}),
        )
        if cgroups.is_mixed():
            self._add_tree("mixed-cgroups")
        if self._spec.user == "ubuntu":
            self._add_tree("ubuntu")
        if self._spec.owner == images.ECS:
            self._add_tree("ecs")
            self._enable("ecs.service")
        if self._spec.driver:
            self._add_tree("nvidia")
            self._enable("nvidia-fabricmanager.service")
        if self._spec.driver and self._spec.owner == images.DEEP_LEARNING:
            self._add_tree("deep-learning")
            self._enable("dlami-nvme.service")
            line = '[ -z "$PS1" ] && source /etc/profile.d/dlami.sh\n'
            self._write("etc/skel/.bashrc", line + self._read_image("etc/skel/.bashrc"))
        if own := self.region.cloud.settings.image_files:
            self._add_tree(own)

    def _cloud_config(self):
        metadata = self.environment["AWS_EC2_METADATA_SERVICE_ENDPOINT"]
        groups = ["adm", "sudo", *(["docker"] if self._has_docker else [])]
        return {
            "datasource": {"Ec2": {"metadata_urls": [metadata]}},
            "system_info": {"default_user": {"name": self._spec.user, "groups": groups}},
            "apt": {"sources_list": layout.APT_SOURCE},
        }

    def _boot_command(self, gpus):
        layers = ":".join(map(str, self.layers))
        places = (layers, self._folder, layout.PORTAL, self._cgroup)
        return ["sh", HERE / "boot", *places, str(gpus), self._ip_commands()]

    def wants_reboot(self):
        return self._process.returncode in REBOOT_STATUSES

    def ask_to_stop(self):
        if not self._stopping:
            self._stopping = True
            self._signal(POWER_OFF)

    def ask_to_reboot(self):
        self._signal(REBOOT)

    def kill(self):
        super().kill()
        self._extra.system_is_up = False
        cgroups.remove(self._cgroup)
