"""Times a launch, `exec` and `logs` against what they cannot do without, on nodes of the test bed.

    tests/bed/enter python3 tests/bench/cluster.py PROGRAM [ROUNDS [launch|direct|exec|logs]...]

Each round runs both sides, in a shuffled order, so the figures are ratios of medians from one run.
The exit code is 1 if a target is missed.
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from bed.api import Bed, wait_until

POLL = 0.03
LOG_BYTES = 100_000_000
LINE = "step 123456 of 999999: loss 0.123456, accuracy 0.987654, 1234.5 samples a second"
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def timed(words):
    start = time.perf_counter()
    subprocess.run(words, check=True, **QUIET)
    return time.perf_counter() - start


def compare(rounds, *sides):
    seconds = {side: [] for side in sides}
    for _ in range(rounds):
        for side in random.sample(sides, len(sides)):
            seconds[side].append(side())
    return [statistics.median(seconds[side]) for side in sides]


class Bench:
    def __init__(self, program):
        self.program, self.bed, self.ec2 = program, Bed(), boto3.client("ec2")
        # The first launch makes the key pair and the group, which both sides then use.
        self.sky("launch", "-y", "-c", "first")
        [self.model] = self.bed.instances()
        self.sky("down", "-y", "first")

    def sky(self, *words):
        return timed([self.program, *words])

    def ssh(self, address, command):
        key = Path.home() / ".local/state/sky-launch/key/id_ed25519"
        options = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "BatchMode=yes"]
        return ["ssh", "-i", key, *(f"-o{each}" for each in options), f"ubuntu@{address}", command]

    def floor(self, count):
        """One RunInstances, asking until there are addresses, and one ssh to each node."""

        def log_in(address):
            while subprocess.run(self.ssh(address, "true"), **QUIET).returncode != 0:
                time.sleep(POLL)

        start = time.perf_counter()
        made = self.ec2.run_instances(
            MinCount=count,
            MaxCount=count,
            SecurityGroupIds=[group["GroupId"] for group in self.model["SecurityGroups"]],
            **{key: self.model[key] for key in ("ImageId", "InstanceType", "KeyName", "SubnetId")},
        )
        ids, addresses = [each["InstanceId"] for each in made["Instances"]], [None]
        while not all(addresses):
            time.sleep(POLL)
            [seen] = self.ec2.describe_instances(InstanceIds=ids)["Reservations"]
            addresses = [each.get("PublicIpAddress") for each in seen["Instances"]]
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(log_in, addresses))
        seconds = time.perf_counter() - start
        self.ec2.terminate_instances(InstanceIds=ids)
        wait_until(lambda: not self.bed.instances(), "the nodes to end")
        return seconds

    def first_line(self, count, *flags):
        words = [self.program, "launch", "-y", "-c", "dev", f"--num-nodes={count}", *flags]
        words.append("echo first")
        start = time.perf_counter()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(words, **QUIET | pipes) as launch:
            line = launch.stdout.readline()
            seconds = time.perf_counter() - start
            errors = launch.communicate()[1]
        if launch.returncode != 0 or not line.endswith(b" first\n"):
            sys.exit(f"the launch failed: {line}\n{errors.decode()}")
        self.sky("down", "-y", "dev")
        return seconds

    def launch(self, rounds):
        for count in (1, 16):
            sides = (lambda n=count: self.first_line(n), lambda n=count: self.floor(n))
            yield f"Launch of {count} to the first line", *compare(rounds, *sides), 1.25

    def direct(self, rounds):
        """With an image that is named, the launcher and the head both log in to each node."""
        flags = ("--infra=aws/us-east-1", f"--image-id={self.model['ImageId']}")
        sides = (lambda: self.first_line(16, *flags), lambda: self.floor(16))
        yield "Launch of 16 with a named image", *compare(rounds, *sides), 1.25

    def live_address(self):
        self.sky("launch", "-y", "-c", "live")
        [node] = self.bed.instances()
        return node["PublicIpAddress"]

    def exec(self, rounds):
        fresh = self.ssh(self.live_address(), "true")
        sides = (lambda: self.sky("exec", "live", "true"), lambda: timed(fresh))
        yield "`exec` of `true`, against a fresh `ssh true`", *compare(5 * rounds, *sides), 1
        self.sky("down", "-y", "live")

    def megabytes(self, job):
        words = [shutil.which("time"), "--format=%M", self.program, "logs", "live", job]
        done = subprocess.run(words, check=True, **QUIET | {"stderr": subprocess.PIPE})
        return int(done.stderr.split()[-1]) * 1024 / 1e6

    def logs(self, rounds):
        cat = self.ssh(self.live_address(), "cat .sky-launch/jobs/2/*.log")
        for size in (LOG_BYTES // 100, LOG_BYTES):
            self.sky("exec", "live", f"yes {LINE} | head -c {size}")
        sides = (lambda: self.sky("logs", "live", "2"), lambda: timed(cat))
        yield "`logs` of 100 MB, against `ssh cat`", *compare(rounds, *sides), 2
        yield "Peak MB of that, against 1 MB of log", self.megabytes("2"), self.megabytes("1"), 1.1
        self.sky("down", "-y", "live")


def main(program, rounds="7", *parts):
    if "SKY_LAUNCH_BED" not in os.environ:
        sys.exit(__doc__)
    bench = Bench(os.path.abspath(shutil.which(program) or sys.exit(f"{program} is not there")))
    print("| What | sky-launch | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    met = True
    for part in parts or ("launch", "direct", "exec", "logs"):
        for what, ours, baseline, most in getattr(bench, part)(int(rounds)):
            print(f"| {what} | {ours:.3f} | {baseline:.3f} | {ours / baseline:.2f} | {most} |")
            met = met and ours / baseline <= most
    if not met:
        sys.exit("A target is missed.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
