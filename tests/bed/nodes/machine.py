"""One boot of one instance: its disk, and the process tree that runs on it."""

import base64
import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

from bed import layout
from bed.nodes import network, userdata
from bed.nodes.metadata import Metadata
from bed.nodes.resolver import Resolver
from bed.services.ec2 import images, types

HERE = Path(__file__).parent
REBOOT_STATUS = 10  # as in guest/init
POWER_COMMANDS = ("usr/sbin/poweroff", "usr/sbin/reboot", "usr/sbin/halt", "usr/sbin/shutdown")
STAND_INS = {
    "usr/bin/cloud-init": "cloud-init",
    "usr/bin/systemctl": "systemctl.py",
    "usr/sbin/mount.nfs4": "mount-nfs.py",
}
# So that installing nfs-common leaves the stand-in in place.
DIVERSION = "/sbin/mount.nfs4\n/sbin/mount.nfs4.real\n:\n"


def _write(root, name, content, mode=0o644):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(mode)


class Machine:
    """Starts to boot when made, and goes on once `connect` has given it its network."""

    def __init__(self, region, instance, image):
        self.region, self.instance, self.pid = region, instance, None
        self._servers = []
        self._folder = layout.DISKS / instance.id
        self._disk = self._folder / "upper"
        self._spec = images.spec_of(region.backend, instance.image_id)
        self._extra = region.extras[instance.id]
        self._reboots = self._extra.reboots
        if not self._disk.exists():
            self._make_disk()
            diversions = "var/lib/dpkg/diversions"
            _write(self._disk, diversions, (image / diversions).read_text() + DIVERSION)
        self._describe_hardware()
        spaces = ["--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child"]
        spaces += ["--time", f"--boottime=-{int(time.clock_gettime(time.CLOCK_BOOTTIME))}"]
        with open(self._folder / "console", "ab") as console:
            self._process = subprocess.Popen(
                ["unshare", *spaces, "sh", HERE / "boot", image, self._folder, layout.PORTAL],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=console,
                env=network.ENVIRONMENT | layout.NODE_ENVIRONMENT,
                text=True,
                start_new_session=True,
            )

    def _make_disk(self):
        for name in ("work", "root"):
            (self._folder / name).mkdir(parents=True)
        for source in (HERE / "guest").iterdir():
            _write(self._disk, f"usr/lib/bed/{source.name}", source.read_bytes(), 0o755)
        for name, target in (dict.fromkeys(POWER_COMMANDS, "power") | STAND_INS).items():
            (self._disk / name).parent.mkdir(exist_ok=True)
            (self._disk / name).symlink_to(f"/usr/lib/bed/{target}")
        if self._spec.owner in (images.DEEP_LEARNING, images.ECS):
            (self._disk / "usr/bin/docker").symlink_to("/usr/lib/bed/docker.py")
        self._spread_environment()
        encoded = str(self.instance.user_data or "")
        files = userdata.seed(base64.b64decode(encoded), self._extra.public_key)
        for name, content in files.items():
            _write(self._disk, f"var/lib/cloud/{name}", content, 0o700)

    def _spread_environment(self):
        """Gives the bed's addresses to init, to logins and su, and to sudo."""
        pairs = layout.NODE_ENVIRONMENT.items()
        _write(self._disk, "usr/lib/bed/environment", "".join(f"{k}={v}\n" for k, v in pairs))
        defaults = "".join(f"{name} DEFAULT={value}\n" for name, value in pairs)
        _write(self._disk, "etc/security/pam_env.conf", defaults)
        _write(
            self._disk, "etc/sudoers.d/bed", "Defaults env_file=/usr/lib/bed/environment\n", 0o440
        )

    def _describe_hardware(self):
        """This is written at every boot, since the type can change while an instance is stopped."""
        nic, settings = self.instance.nics[0], self.region.cloud.settings
        facts = {
            "host_name": self.instance.private_dns_name.split(".")[0],
            "full_name": self.instance.private_dns_name,
            "address": nic.private_ip_address,
            "login": self._spec.user,
            "sshd_delay": settings.sshd_delay,
            "ip_commands": network.node_commands(nic.private_ip_address, nic.subnet.cidr_block),
        }
        (self._disk / "usr/bin/nvidia-smi").unlink(missing_ok=True)
        gpus = types.info(self.instance.instance_type).get("GpuInfo", {}).get("Gpus", [])
        if self._spec.driver and gpus and gpus[0]["Manufacturer"] == "NVIDIA":
            drivable = images.drives(self._spec, self.instance.instance_type, gpus[0]["Name"])
            hardware = {
                "instance": self.instance.id,
                "name": gpus[0]["Name"],
                "count": max(gpus[0]["Count"], 1) if drivable else 0,
                "memory": gpus[0]["MemoryInfo"]["SizeInMiB"],
                "driver": settings.driver_version,
                "cuda": settings.cuda_version,
            }
            _write(self._disk, "usr/lib/bed/gpus.json", json.dumps(hardware))
            facts["gpus"] = hardware["count"]
            shutil.copy(self._disk / "usr/lib/bed/nvidia-smi.py", self._disk / "usr/bin/nvidia-smi")
        lines = [f"{name}={shlex.quote(str(value))}\n" for name, value in facts.items()]
        _write(self._disk, "usr/lib/bed/facts", "".join(lines))

    def connect(self):
        """Init says its pid only once the host's files are out of its reach."""
        with self._process.stdout as said, self._process.stdin as order:
            if not (line := said.readline()):
                console = (self._folder / "console").read_text()
                raise RuntimeError(f"{self.instance.id} did not boot:\n{console}")
            self.pid = int(line)
            network.plug(self.pid, self.instance.private_ip)
            self._servers = [
                each(self.region, self.instance, self.pid) for each in (Metadata, Resolver)
            ]
            order.write("go\n")

    def has_ended(self):
        return self._process.poll() is not None

    def wants_reboot(self):
        return self._process.returncode == REBOOT_STATUS

    def reboot_ordered(self):
        return self._extra.reboots != self._reboots

    def _signal(self, number):
        if not self.has_ended():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid or self._process.pid, number)

    def ask_to_stop(self):
        self._signal(signal.SIGUSR2)

    def kill(self):
        self._signal(signal.SIGKILL)
        self._process.wait()
        for server in self._servers:
            server.close()
