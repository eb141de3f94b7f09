"""A virtual machine: a real node's files on a disk of their own, booted by qemu's emulator.

qemu runs in the node's namespaces. The guest's first interface is bridged to the node's own. By a
second one it reaches the loopback there, which has the metadata service and the resolver.
"""

import os
import signal
from pathlib import Path

from bed import layout
from bed.nodes import network
from bed.nodes.real.machine import RealMachine
from bed.nodes.virtual import shell

HERE = Path(__file__).parent
# In a range that is reserved for documentation. qemu leads LOOPBACK to its own 127.0.0.1.
SIDE_NETWORK, LOOPBACK, GUEST = "198.51.100.0/24", "198.51.100.2", "198.51.100.15"
# The emulator with its machine, and the guest's serial port. Graviton2 is a Neoverse N1.
HARDWARE = {
    "x86_64": ("qemu-system-x86_64 -machine q35 -cpu Nehalem", "ttyS0"),
    "arm64": ("qemu-system-aarch64 -machine virt -cpu neoverse-n1", "ttyAMA0"),
}
KERNEL_OPTIONS = (
    "root=/dev/nvme0n1 rootwait rw init=/usr/lib/bed/init net.ifnames=0 mitigations=off quiet "
    "systemd.show_status=no systemd.default_device_timeout_sec=600"
)
# Under emulation these take long, and a first boot needs none of them.
MASKED = ("serial-getty@.service", "getty@.service", "getty-static.service")


class VirtualMachine(RealMachine):
    environment = layout.NODE_ENVIRONMENT | {
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{LOOPBACK}:{layout.NODE_METADATA[1]}"
    }
    _is_reset = False

    @property
    def _kernel_layer(self):
        return Path(os.environ[layout.VM_IMAGE], self.instance.architecture)

    @property
    def layers(self):
        has_slurm = self.instance.architecture == "x86_64" and not self._has_docker
        slurm = [self._kernel_layer.parent / "slurm"] if has_slurm else []
        return [self._kernel_layer, *slurm, *super().layers]

    def _stand_in_for_nfs(self):
        """This kernel has its own."""

    def _add_tree(self, name):
        if name != "mixed-cgroups":
            super()._add_tree(name)

    def _furnish_disk(self):
        super()._furnish_disk()
        for unit in ("nfs-server.service", "apparmor.service"):
            (self._disk / "etc/systemd/system" / unit).unlink()
        for unit in MASKED:
            self._link(f"etc/systemd/system/{unit}", "/dev/null")
        self._link("etc/systemd/system-generators/systemd-ssh-generator", "/dev/null")
        for stamp in ("etc/.updated", "var/.updated"):
            self._write(stamp, "")
        self._add_tree(HERE / "files")
        self._link(
            "etc/systemd/system/sockets.target.wants/bed-shell.socket",
            "/usr/lib/systemd/system/bed-shell.socket",
        )
        self._write("etc/resolv.conf", f"nameserver {LOOPBACK}\n")
        side = f"address add {GUEST}/24 dev eth1\nlink set eth1 up\n"
        self._write("usr/lib/bed/network", f"link set eth0 name ens5\n{self._ip_commands()}{side}")

    def _boot_command(self, gpus):
        emulator, serial_port = HARDWARE[self.instance.architecture]
        to_shell = f"tcp:127.0.0.1:{shell.PORT}-{GUEST}:{shell.PORT}"
        qemu = f"""
            {emulator} -accel tcg -m 2048 -nodefaults -display none -serial stdio
            -drive file=disk,format=raw,if=none,id=disk,cache=unsafe
            -device nvme,drive=disk,serial=vol0
            -netdev tap,id=vpc,ifname=tap,script=no,downscript=no
            -device virtio-net-pci,netdev=vpc,romfile=,mac={network.NODE_MAC}
            -netdev user,id=side,ipv6=off,net={SIDE_NETWORK},host={LOOPBACK},hostfwd={to_shell}
            -device virtio-net-pci,netdev=side,romfile= -device virtio-rng-pci
        """.split()
        qemu += ["-kernel", self._kernel_layer / "boot/vmlinuz"]
        qemu += ["-append", f"console={serial_port} {KERNEL_OPTIONS}"]
        return ["sh", HERE / "boot", ":".join(map(str, self.layers)), self._folder, *qemu]

    def wants_reboot(self):
        """qemu outlives a reboot that the guest asks for."""
        return self._is_reset

    def ask_to_stop(self):
        """There is no power button: EC2's orders cut the power."""
        self._signal(signal.SIGKILL)

    def ask_to_reboot(self):
        self._is_reset = True
        self._signal(signal.SIGKILL)
