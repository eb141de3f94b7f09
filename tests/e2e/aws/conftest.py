"""The fixture `aws`: sky-launch with aws-ec2 alone and no session, so that no node need boot."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest

CONF = """\
config     requisite  config-matcher
select     required   aws-ec2
provision  provider   aws-ec2
ports      provider   aws-ec2
"""


class Launcher:
    def __init__(self, program, folder, bed):
        self._program, self._folder, self._bed = program, folder, bed
        self._settings = {}

    def settings(self, **keys):
        """Adds keys under `aws:`."""
        self._settings |= keys
        (self._folder / ".sky.yaml").write_text(json.dumps({"aws": self._settings}, indent=1))

    def task(self, **keys):
        (self._folder / "task.yaml").write_text(json.dumps(keys, indent=1))
        return "task.yaml"

    def _run(self, arguments, code):
        command = [self._program, *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, timeout=90)
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    def run(self, *arguments, code=0):
        """Returns all that the command printed. A `code` of None allows any."""
        done = self._run(arguments, code)
        return done.stdout + done.stderr

    def output(self, *arguments):
        return self._run(arguments, 0).stdout

    def launch(self, *arguments, name="dev", code=0):
        return self.run("launch", "-y", "-c", name, *arguments, code=code)

    @contextlib.contextmanager
    def launching(self, *arguments, name="dev"):
        command = [self._program, "launch", "-y", "-c", name, *arguments]
        with subprocess.Popen(command, cwd=self._folder) as process:
            try:
                yield process
            finally:
                process.kill()

    def down(self, name="dev", code=0):
        return self.run("down", "-y", name, code=code)

    def clusters(self):
        return {each["name"]: each for each in json.loads(self.output("status", "-o", "json"))}

    def record(self, name="dev"):
        [path] = (self._folder / "state").rglob(f"{name}.json")
        return json.loads(path.read_text())

    def node_ids(self, name):
        return [node["id"] for node in self.record(name)["nodes"]]

    def left(self):
        """The role, or else the kind, of everything in the account that was not there at first."""
        things = self._bed.inventory().values()
        return sorted(each["tags"].get("sky-launch:role", each["kind"]) for each in things)

    def writes(self):
        actions = [line.action for line in self._bed.requests() if line.action]
        return [action for action in actions if not action.startswith(("Describe", "Get"))]


@pytest.fixture
def build_dir():
    return Path(os.environ.get("SKY_LAUNCH_BUILD_DIR", Path(__file__).parents[3])).resolve()


@pytest.fixture
def aws(bed, build_dir, tmp_path, monkeypatch):
    (tmp_path / "sky-launch.conf").write_text(CONF)
    monkeypatch.setenv("SKY_LAUNCH_CONF", str(tmp_path / "sky-launch.conf"))
    monkeypatch.setenv("SKY_LAUNCH_MODULE_DIR", str(build_dir / ".libs"))
    monkeypatch.setenv("SKY_LAUNCH_STATE_DIR", str(tmp_path / "state"))
    return Launcher(build_dir / "sky-launch", tmp_path, bed)
