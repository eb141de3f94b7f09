#!/usr/bin/python3 -IS
"""Stands in for systemd's handling of services, from their own unit files and drop-ins."""

import contextlib
import os
import pwd
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

FOLDERS = (Path("/etc/systemd/system"), Path("/lib/systemd/system"))
ENABLED = FOLDERS[0] / "multi-user.target.wants"
RUNNING = Path("/run/bed-services")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# The kernel has no NFS server, and a real machine's lives there.
REPLACED = {"nfs-server.service": {"Type": ["simple"], "ExecStart": ["/usr/lib/bed/nfs-server.py"]}}
INACTIVE = 3


class Unit:
    def __init__(self, name):
        self.name = name if "." in name else f"{name}.service"
        self.file = next((f / self.name for f in FOLDERS if (f / self.name).exists()), None)
        if self.file is None:
            sys.exit(f"Unit {self.name} not found.")
        self._keys = {}
        for path in (self.file, *sorted(FOLDERS[0].glob(f"{self.name}.d/*.conf"))):
            for key, value in re.findall(r"^(\w+)=(.*)$", path.read_text(), re.MULTILINE):
                self._keys[key] = [*self.all(key), value] if value else []
        self._keys |= REPLACED.get(self.name, {})
        self._pid_file = RUNNING / self.name

    def all(self, key):
        return self._keys.get(key, [])

    def one(self, key, default=None):
        return (self.all(key) or [default])[-1]

    def pid(self):
        """Of its supervisor or, for a service that forks, of the service itself."""
        with contextlib.suppress(OSError, ValueError, IndexError):
            pid = int(self._pid_file.read_text())
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z":
                return pid
        return None

    def _environment(self):
        words = [word for line in self.all("Environment") for word in shlex.split(line)]
        for name in ("/usr/lib/bed/environment", *self.all("EnvironmentFile")):
            if not name.startswith("-") or Path(name[1:]).exists():
                words += shlex.split(Path(name.lstrip("-")).read_text(), comments=True)
        return {"PATH": PATH} | dict(word.split("=", 1) for word in words)

    def _spawn(self, line):
        environment, user = self._environment(), pwd.getpwnam(self.one("User", "root"))
        words = []
        for word in shlex.split(line.lstrip("-")):
            words += environment.get(word[1:], "").split() if word.startswith("$") else [word]
        if self.one("User"):
            environment |= {"HOME": user.pw_dir, "USER": user.pw_name}
        with open(f"/var/log/{self.name}.log", "ab") as journal:
            return subprocess.Popen(
                words,
                cwd=self.one("WorkingDirectory", "/"),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=journal,
                stderr=journal,
                user=user.pw_uid,
                group=user.pw_gid,
                extra_groups=[],
                start_new_session=True,
            )

    def _run(self, line):
        if self._spawn(line).wait() != 0 and not line.startswith("-"):
            sys.exit(f"Job for {self.name} failed; see /var/log/{self.name}.log")

    def _supervise(self):
        """Ends with the service, which it starts again as the unit says."""

        def end(*_):
            with contextlib.suppress(ProcessLookupError, NameError):
                (os.kill if self.one("KillMode") == "process" else os.killpg)(child.pid, 15)
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(child.pid, 0)
            os._exit(0)

        os.setsid()
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        os.closerange(3, 256)
        signal.signal(signal.SIGTERM, end)
        while True:
            child = self._spawn(self.one("ExecStart"))
            failed, restart = child.wait() != 0, self.one("Restart")
            if restart != "always" and not (failed and restart == "on-failure"):
                os._exit(0)
            time.sleep(float(self.one("RestartSec", "0.1").removesuffix("s")))

    def start(self):
        if self.pid() or not all(Path(each).exists() for each in self.all("ConditionPathExists")):
            return
        RUNNING.mkdir(exist_ok=True)
        for name in self.all("RuntimeDirectory"):
            Path("/run", name).mkdir(exist_ok=True)
            os.chown(Path("/run", name), *pwd.getpwnam(self.one("User", "root"))[2:4])
        for line in self.all("ExecStartPre"):
            self._run(line)
        if self.one("Type") in ("forking", "oneshot"):
            for line in self.all("ExecStart"):
                self._run(line)
            if self.one("PIDFile"):
                self._pid_file.write_text(Path(self.one("PIDFile")).read_text())
        elif pid := os.fork():
            self._pid_file.write_text(str(pid))
        else:
            self._supervise()

    def stop(self):
        if pid := self.pid():
            os.kill(pid, signal.SIGTERM)
        while self.pid():
            time.sleep(0.02)

    def restart(self):
        self.stop()
        self.start()

    def enable(self):
        ENABLED.mkdir(parents=True, exist_ok=True)
        self.disable()
        (ENABLED / self.name).symlink_to(self.file)

    def disable(self):
        (ENABLED / self.name).unlink(missing_ok=True)


def main(arguments):
    verb, *names = [word for word in arguments if not word.startswith("-")] or [""]
    if verb in ("poweroff", "reboot", "halt"):
        os.execv(f"/usr/sbin/{verb}", [verb])
    if verb == "boot":
        verb, names = "start", sorted(path.name for path in ENABLED.glob("*.service"))
        names = [name for name in names if name != "ssh.service"]  # start-up's own job
    if verb == "preset":  # as packages ask for; here nothing is enabled by default
        return
    if verb == "is-active":
        sys.exit(0 if all(Unit(name).pid() for name in names) else INACTIVE)
    if verb not in ("start", "stop", "restart", "enable", "disable", "daemon-reload"):
        sys.exit(f"systemctl: the test bed's nodes have no systemd, so there is no '{verb}'")
    if os.getuid() != 0:
        sys.exit("systemctl: Interactive authentication required.")
    for unit in map(Unit, names):
        getattr(unit, verb)()
        if "--now" in arguments:
            (unit.start if verb == "enable" else unit.stop)()


if __name__ == "__main__":
    main(sys.argv[1:])
