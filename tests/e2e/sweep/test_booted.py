"""The sweep with booted nodes: the launcher is killed at a request or a login, and the command is
repeated. All that jobs wrote must still be there, and no job may have run twice.

$SKY_LAUNCH_SWEEP is `all`, or the seed of a sample.
"""

import collections
import contextlib
import json
import os
import random
import shutil
import subprocess

import pytest

from aws.conftest import rclone_source  # noqa: F401
from launcher import wait_until
from sweep.trial import points_in

pytestmark = pytest.mark.slow

EXTENT = os.environ.get("SKY_LAUNCH_SWEEP", "1")
SAMPLE = 1  # requests for each command, and as many logins
RANKS = ("0", "1")
RUN = """
echo "wrote $SKYPILOT_TASK_ID"
echo "$SKYPILOT_TASK_ID" >>~/sky_workdir/ran
echo "$SKYPILOT_TASK_ID" >"/out/$SKYPILOT_TASK_ID.$SKYPILOT_NODE_RANK"
while [ -e ~/hold ]; do sleep 0.05; done
"""
# It counts the logins, and kills the launcher before, during or after the one that `plan` names.
SSH = """
count=$(flock {0}/logins sh -c 'echo >>"$0"; wc -l <"$0"' {0}/logins)
read -r number moment <{0}/plan
[ "$count" = "$number" ] || exec {1} "$@"
until [ -s {0}/pid ]; do sleep 0.01; done
[ "$moment" != after ] || {1} "$@"
kill -s KILL "$(cat {0}/pid)"
[ "$moment" != during ] || exec {1} "$@"
"""
LAUNCH, STOP, START = "launch -y -c dev task.yaml", "stop -y dev", "start -y dev"
# Each command, with what comes before it and what brings the cluster up again.
COMMANDS = {
    "first-launch": ("down -y dev", LAUNCH, None),
    "launch": (None, LAUNCH, None),
    "exec": (None, "exec dev task.yaml", None),
    "stop": (None, STOP, START),
    "start": (STOP, START, None),
    "refused-down": (None, "down -y dev", None),
}


class Site:
    def __init__(self, sky, bed, folder):
        self.sky, self.bed, self.folder = sky, bed, folder
        sky.add_program("ssh", SSH.format(folder, shutil.which("ssh")))
        self.plan(0, "never")

    def plan(self, number, moment):
        (self.folder / "plan").write_text(f"{number} {moment}\n")
        for name in ("logins", "pid"):
            (self.folder / name).write_text("")
        self.bed.clear_requests()

    def points(self):
        """Those that the commands since the last plan have passed."""
        logins = range(1, len((self.folder / "logins").read_text()) + 1)
        moments = ("before", "during", "after")
        return list(points_in(self.bed.requests())), [(n, m) for n in logins for m in moments]

    def strike(self, command, point):
        """Returns whether the command got that far."""
        at_login = isinstance(point, tuple)
        self.plan(*(point if at_login else (0, "never")))
        fault = None if at_login else self.bed.inject(**vars(point), hold="after")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with self.sky.started(*command.split(), **quiet) as process:
            (self.folder / "pid").write_text(str(process.pid))
            wait_until(lambda: process.poll() is not None or (fault and fault.hits), "the blow")
            if fault and fault.hits:
                fault.wait()
        if fault:
            fault.release()
            fault.remove()
        self.plan(0, "never")
        return process.returncode == -9

    def hold_jobs(self, held):
        for node in self.sky.node_ids():
            self.bed.run_on_node(node, f"{'touch' if held else 'rm -f'} ~ubuntu/hold")

    def check(self, nodes, earlier):
        """Returns the task ids of all jobs so far, of which `earlier` are known."""
        sky, s3 = self.sky, self.bed.client("s3")
        assert sky.node_ids() == nodes and sky.clusters()["dev"]["status"] == "UP"
        assert {each["InstanceId"] for each in self.bed.instances()} == set(nodes)
        tasks = []
        for job in reversed(sky.json("queue", "dev")):
            log = sky.output("logs", "dev", str(job["id"]))  # it exits with 0 only on success
            written = [line.split()[-1] for line in log.splitlines() if " wrote " in line]
            assert len(written) == len(RANKS) and len(set(written)) == 1, log
            tasks.append(written[0])
        assert tasks and tasks[: len(earlier)] == earlier
        for rank, node in zip(RANKS, nodes, strict=True):
            ran = self.bed.run_on_node(node, "cat ~ubuntu/sky_workdir/ran").stdout
            assert sorted(ran.split()) == sorted(tasks)
            for task in tasks:
                stored = s3.get_object(Bucket="results", Key=f"{task}.{rank}")["Body"].read()
                assert stored.decode() == f"{task}\n"
        return tasks


@pytest.fixture
def site(sky, fuse, rclone_source, tmp_path):  # noqa: F811
    fuse.configure(pending=0.05, stopping=0.05, shutting_down=0.05, paging=False)
    fuse.client("s3").create_bucket(Bucket="results")
    sky.write(".sky.yaml", json.dumps({"storage": rclone_source}))
    sky.write("code/train.py", "pass\n")
    sky.task(
        resources={"infra": "aws/us-east-1"},
        num_nodes=len(RANKS),
        workdir="code",
        file_mounts={"/out": {"source": "s3://results"}},
        run=RUN,
    )
    return Site(sky, fuse, tmp_path)


@pytest.mark.parametrize("name", COMMANDS)
def test_work_outlives_a_killed_launcher(site, record_property, name):
    sky, (before, command, after) = site.sky, COMMANDS[name]
    refused = name == "refused-down"

    def run(words, code=0):
        if words is not None:
            sky.run(*words.split(), code=code)

    run(LAUNCH)
    if name != "first-launch":
        nodes = sky.node_ids()
        tasks = site.check(nodes, [])
    if refused:
        protection = {"DisableApiTermination": {"Value": True}}
        site.bed.client("ec2").modify_instance_attribute(InstanceId=nodes[-1], **protection)
    run(before)
    site.plan(0, "never")
    run(command, int(refused))
    requests, logins = site.points()
    run(after)

    chance, counts = random.Random(f"{EXTENT} {name}"), collections.Counter()
    if EXTENT != "all":
        requests, logins = (
            chance.sample(each, min(SAMPLE, len(each))) for each in (requests, logins)
        )
    for point in requests + logins:
        print(f"killing `{command}` at {point}")
        run(before)
        if refused:  # a job that runs must not even be signalled
            site.hold_jobs(True)
            run("exec -d dev task.yaml")
        counts["kill" if site.strike(command, point) else "not reached"] += 1
        if name == "first-launch":
            nodes, tasks = None, []
            with contextlib.suppress(FileNotFoundError):
                nodes = sky.record()["committed"] and sky.node_ids()
        run(command, int(refused))
        run(after)
        site.hold_jobs(False)
        tasks = site.check(nodes or sky.node_ids(), tasks)
    assert counts["kill"] > 0
    record_property("sweep", ("booted", dict(counts)))
