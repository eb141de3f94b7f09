"""One boot of one instance: its disk, and the process tree that runs on it."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

from bed import layout
from bed.nodes import network
from bed.nodes.metadata import Metadata
from bed.nodes.resolver import Resolver
from bed.services.ec2 import images, types

HERE = Path(__file__).parent
# So that installing nfs-common leaves the stand-in in place. Where /sbin is a link, packages may
# name either path.
DIVERSIONS = "".join(
    f"{path}\n{path}.real\n:\n" for path in ("/sbin/mount.nfs4", "/usr/sbin/mount.nfs4")
)


class Machine:
    """Starts to boot when made, and goes on once `connect` has given it its network.

    A subclass is one kind of node. It gives `layers`, the folders under the disk, and the methods
    that start with `_furnish` and `_boot`.
    """

    environment = layout.NODE_ENVIRONMENT

    def __init__(self, region, instance, image):
        self.region, self.instance, self.pid = region, instance, None
        self._image, self._servers = image, []
        self._folder = layout.DISKS / instance.id
        self._disk = self._folder / "upper"
        self._spec = images.spec_of(region.backend, instance.image_id)
        self._extra = region.extras[instance.id]
        self._reboots = self._extra.reboots
        if not self._disk.exists():
            self._make_disk()
            self._furnish_disk()
        gpus = self._install_driver()
        self._write("usr/lib/bed/neurons", f"{self._count_neurons()}\n")
        spaces = ["--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--time"]
        spaces += [f"--boottime=-{int(time.clock_gettime(time.CLOCK_BOOTTIME))}"]
        spaces += [f"--monotonic=-{int(time.monotonic())}"]
        with open(self._folder / "console", "ab") as console:
            self._process = subprocess.Popen(
                ["unshare", *spaces, *self._boot_command(gpus)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=console,
                env=network.ENVIRONMENT | layout.NODE_ENVIRONMENT,
                text=True,
                start_new_session=True,
            )

    def _write(self, name, content, mode=0o644):
        path = self._disk / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)

    def _link(self, name, target):
        (self._disk / name).parent.mkdir(parents=True, exist_ok=True)
        (self._disk / name).symlink_to(target)

    def _read_image(self, name):
        return next(path for each in self.layers if (path := each / name).exists()).read_text()

    def _add_programs(self, folder):
        for source in folder.iterdir():
            self._write(f"usr/lib/bed/{source.name}", source.read_bytes(), 0o755)

    def _stand_in_for_nfs(self):
        self._link("usr/sbin/mount.nfs4", "/usr/lib/bed/mount-nfs.py")
        diversions = "var/lib/dpkg/diversions"
        self._write(diversions, self._read_image(diversions) + DIVERSIONS)

    def _make_disk(self):
        for name in ("work", "root"):
            (self._folder / name).mkdir(parents=True)
        self._add_programs(HERE / "guest")
        self._stand_in_for_nfs()

        # The bed's addresses, for logins and su, and for sudo.
        pairs = self.environment.items()
        self._write("usr/lib/bed/environment", "".join(f"{k}={v}\n" for k, v in pairs))
        self._write("etc/security/pam_env.conf", "".join(f"{k} DEFAULT={v}\n" for k, v in pairs))
        self._write("etc/sudoers.d/bed", "Defaults env_file=/usr/lib/bed/environment\n", 0o440)

    def _install_driver(self):
        """Returns the count of GPUs. A stopped instance may have been given another type."""
        settings = self.region.cloud.settings
        (self._disk / "usr/bin/nvidia-smi").unlink(missing_ok=True)
        gpus = types.info(self.instance.instance_type).get("GpuInfo", {}).get("Gpus", [])
        if not (self._spec.driver and gpus and gpus[0]["Manufacturer"] == "NVIDIA"):
            return 0
        drivable = images.drives(self._spec, self.instance.instance_type, gpus[0]["Name"])
        hardware = {
            "instance": self.instance.id,
            "name": gpus[0]["Name"],
            "count": max(gpus[0]["Count"], 1) if drivable else 0,
            "memory": gpus[0]["MemoryInfo"]["SizeInMiB"],
            "driver": settings.driver_version,
            "cuda": settings.cuda_version,
        }
        self._write("usr/lib/bed/gpus.json", json.dumps(hardware))
        self._write("usr/bin/nvidia-smi", (HERE / "guest/nvidia-smi.py").read_bytes(), 0o755)
        return hardware["count"]

    def _count_neurons(self):
        """The devices that a Neuron image's driver shows."""
        info = types.info(self.instance.instance_type)
        devices = info.get("NeuronInfo", {}).get("NeuronDevices")
        devices = devices or info.get("InferenceAcceleratorInfo", {}).get("Accelerators", [])
        return sum(each["Count"] for each in devices) if "neuron" in self._spec.name.lower() else 0

    def _ip_commands(self):
        nic = self.instance.nics[0]
        return network.node_commands(nic.private_ip_address, nic.subnet.cidr_block)

    def connect(self):
        """The node says its pid only once the host's files are out of its reach."""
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

    def take_reboot_order(self):
        """Whether EC2 has been asked for a reboot since this was last called."""
        ordered, self._reboots = self._extra.reboots != self._reboots, self._extra.reboots
        return ordered

    def _signal(self, number):
        if not self.has_ended():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid or self._process.pid, number)

    def kill(self):
        self._signal(signal.SIGKILL)
        self._process.wait()
        for server in self._servers:
            server.close()
