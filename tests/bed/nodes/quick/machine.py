"""A quick node. The gate reads its user data, and guest/start-up acts on the result."""

import base64
import shlex
import signal
from pathlib import Path

from bed import layout
from bed.nodes.machine import Machine
from bed.nodes.quick import userdata

HERE = Path(__file__).parent
REBOOT_STATUS = 10  # as in guest/init


class QuickMachine(Machine):
    @property
    def layers(self):
        return [self._image]

    def _furnish_disk(self):
        self._add_programs(HERE / "guest")
        for name in ("poweroff", "reboot", "halt", "shutdown"):
            self._link(f"usr/sbin/{name}", "/usr/lib/bed/power")
        data = base64.b64decode(str(self.instance.user_data or ""))
        for name, content in userdata.seed(data, self._extra.public_key).items():
            self._write(f"var/lib/cloud/{name}", content, 0o700)

    def _boot_command(self, gpus):
        facts = {
            "id": self.instance.id,
            "host_name": self.instance.private_dns_name.split(".")[0],
            "full_name": self.instance.private_dns_name,
            "address": self.instance.private_ip,
            "login": self._spec.user,
            "sshd_delay": self.region.cloud.settings.sshd_delay,
            "ip_commands": self._ip_commands(),
            "gpus": gpus,
        }
        lines = [f"{name}={shlex.quote(str(value))}\n" for name, value in facts.items()]
        self._write("usr/lib/bed/facts", "".join(lines))
        return ["sh", HERE / "boot", self._image, self._folder, layout.PORTAL]

    def wants_reboot(self):
        return self._process.returncode == REBOOT_STATUS

    def ask_to_stop(self):
        self._signal(signal.SIGUSR2)

    def ask_to_reboot(self):
        self._signal(signal.SIGUSR1)
