"""One trial: a new account, a command that is struck at one request, and what must hold after."""

import collections
import contextlib
import itertools
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from launcher import Launcher, wait_until
from sweep.scenarios import CONF

LAUNCHER = "client *:user/*"
READS = ("Describe", "Get", "List", "Head", "Scan")
KEPT_ON_PURPOSE = {"key", "shared-group"}
ATTEMPTS = 5  # that the client makes at a request whose replies are lost
SECONDS = 400  # it covers the longest wait for AWS to list what may have been made
DOUBT_SECONDS = 60  # after a request was last sent

# What the struck call makes is missing from AWS's lists for a moment.
FAULTS = {
    "kill": {"hold": "after", "hide": 1},
    "kill-early": {"hold": "before"},
    "lose": {"lose_reply": True, "hide": 1},
    "lose-all": {"lose_reply": True, "count": ATTEMPTS},
    "fail": {"error": "AccessDenied", "count": 1},
    "fail-inside": {"error": "AccessDenied", "count": 1},
    "full-disk": {"hold": "after"},
}


@dataclass(frozen=True)
class Point:
    """A request: who sends it, and how many like it come first."""

    sender: str
    service: str
    action: str
    skip: int

    def __str__(self):
        return f"{self.service}:{self.action}#{self.skip + 1}"

    def suits(self, fault):
        if fault == "fail-inside" or self.sender != LAUNCHER:
            return fault == "fail-inside" and self.sender != LAUNCHER
        return fault in ("kill", "lose", "fail") or not self.action.startswith(READS)


def points_in(log):
    seen = collections.defaultdict(itertools.count)
    for line in log:
        if line.access_key == "autoscaling" or ":user/" not in (line.caller or ""):
            continue
        sender = LAUNCHER if line.connection else "cloudformation"
        key = sender, line.service, line.action
        yield Point(*key, next(seen[key]))


class Trial:
    def __init__(self, scenario, bed, sky, disk):
        self.scenario, self.bed, self.sky, self._disk = scenario, bed, sky, disk
        self.story = []
        self._baseline = bed.inventory()

    @classmethod
    @contextlib.contextmanager
    def begun(cls, scenario, bed, prefix, monkeypatch):
        """The state folder and the home are on a small disk of their own."""
        bed.reset()
        bed.configure(pending=0.05, stopping=0.05, shutting_down=0.05, paging=False)
        _add_bystander(bed)
        with tempfile.TemporaryDirectory() as disk:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "disk", disk], check=True)
            try:
                sky = Launcher(prefix, Path(disk), monkeypatch)
                for name, text in scenario.files.items():
                    sky.write(name, text)
                with scenario.surroundings(sky, bed):
                    sky.use_conf(CONF.format(scenario.module) + scenario.more_conf)
                    trial = cls(scenario, bed, sky, Path(disk))
                    for command in scenario.before:
                        trial.expect(trial.run(command) == 0, f"`{command}` failed")
                    bed.clear_requests()
                    yield trial
            finally:
                subprocess.run(["umount", "--lazy", disk], check=True)

    def expect(self, condition, complaint):
        assert condition, "\n".join(
            [complaint, *(self.story[len(self.scenario.before) :] or self.story)]
        )

    def run(self, command, meanwhile=lambda process: None):
        with (
            tempfile.TemporaryFile("w+") as said,
            self.sky.started(*command.split(), stdout=said, stderr=said) as process,
        ):
            meanwhile(process)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS)
            said.seek(0)
            text = "".join(line for line in said if "_COMPLETE " not in line)
            self.story.append(f"$ {command} (exit {process.returncode})\n{text}")
        self.expect(process.returncode in (0, 1, 2, 3, -9), f"`{command}` crashed or hung")
        self.expect("Sanitizer" not in self.story[-1], f"`{command}` upset a sanitizer")
        self.expect(self.machines() <= self.scenario.machines, "there are duplicate machines")
        self.expect(not (violations := self.bed.take_violations()), f"the gate saw {violations}")
        return process.returncode

    def strike(self, point, name):
        """Returns the command's exit code, and whether it made that request."""
        fault = self.bed.inject(**vars(point), **FAULTS[name])

        def at_the_request(process):
            def held_or_over():
                with contextlib.suppress(TimeoutError):
                    return fault.wait(0.1)
                return process.poll() is not None

            wait_until(held_or_over, "the request", SECONDS)
            if name == "full-disk":
                self.fill_disk()
            else:
                process.kill()
                process.wait()
            fault.release(drop=name == "kill-early")

        holds = "hold" in FAULTS[name]
        code = self.run(self.scenario.command, at_the_request if holds else lambda _: None)
        fault.remove()
        if name == "kill-early":
            self.age_journal()
        return code, fault.hits > 0

    def age_journal(self):
        """As if all but a second had passed of the minutes for which a request is in doubt."""
        moment = f'"sent_by": {int(time.time()) - DOUBT_SECONDS + 1}'
        for path in self.sky.state.rglob("*.json"):
            path.write_text(re.sub(r'"sent_by": \d+', moment, path.read_text()))

    def fill_disk(self):
        with contextlib.suppress(OSError), (self._disk / "filler").open("ab", 0) as filler:
            while filler.write(bytes(1 << 20)):
                pass

    def free_disk(self):
        (self._disk / "filler").unlink(missing_ok=True)

    def writes(self):
        points = (each for each in points_in(self.bed.requests()) if each.sender == LAUNCHER)
        return [str(each) for each in points if not each.action.startswith(READS)]

    def machines(self):
        """The bystander apart, those that are not on their way out."""
        states = [each["State"]["Name"] for each in self.bed.instances()]
        return len(states) - states.count("shutting-down") - 1

    def account(self):
        """What is new, in words that are the same in every trial."""
        now = self.bed.inventory()
        changed = [key for key, entry in self._baseline.items() if now.get(key) != entry]
        self.expect(not changed, f"what is not ours has changed: {changed}")
        return sorted(_describe(entry) for key, entry in now.items() if key not in self._baseline)

    def records(self):
        folders = ("clusters", "records")
        found = (path for name in folders for path in (self.sky.state / name).rglob("*.json"))
        return [path.name for path in found]

    def leftovers(self):
        things = self.account()
        for role in KEPT_ON_PURPOSE:
            kept = next((each for each in things if each[1] == role), None)
            if kept:
                things.remove(kept)
        return things + self.records()

    def delete(self):
        """Only with nothing left may a deletion fail, since it then has nothing to name."""
        needed = self.leftovers()
        code = self.run(self.scenario.delete)
        self.expect(code == 0 or (code == 2 and not needed), "deleting failed")
        self.expect(not (left := self.leftovers()), f"leaked: {left}")

    def reaches(self, wanted):
        """A group may go on working after the command has ended."""

        def difference():
            now, then = collections.Counter(self.account()), collections.Counter(wanted)
            # A template's copy that cannot be removed is named, and goes with its stack.
            if "the template's copy stays" in self.story[-1]:
                del now["bucket", "staging", "", ""]
            return now != then and f"extra: {[*(now - then)]}; missing: {[*(then - now)]}"

        with contextlib.suppress(AssertionError):
            wait_until(lambda: not difference(), seconds=10, pause=0.2)
        self.expect(not (text := difference()), text)


def _describe(entry):
    ports = sorted({str(rule[1]) for rule in entry.get("ingress", [])})
    role = entry["tags"].get("sky-launch:role", "")
    return entry["kind"], role, entry.get("state", ""), " ".join(ports)


def _add_bystander(bed):
    """Somebody else's machine, of a cluster with the same name."""
    tags = {"cluster": "dev", "id": "0badcafe", "user": "other-12345678", "role": "node"}
    tags = [{"Key": f"sky-launch:{key}", "Value": value} for key, value in tags.items()]
    bed.client("ec2").run_instances(
        ImageId=bed.add_image("theirs"),
        InstanceType="m5.large",
        MinCount=1,
        MaxCount=1,
        TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
    )
