"""Counts the requests of many launches at once, and of one large cluster, at AWS's throttle rates.

    tests/bed/enter python3 tests/bench/load.py PROGRAM [crowd|large [BACK_END...]]

There is no `session` line, and instances boot no machine. The exit code is 1 if a command fails,
something is left behind, or a large cluster takes requests by the node.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from bed import rates
from bed.api import Bed

BACK_ENDS = ("aws-ec2", "aws-asg", "aws-cfn")
LAUNCHES = 32
SIZES = (100, 500)
MOST_IN_A_STACK = 499
# A stack's events and resources come 100 to a page, and a node has several events.
MOST_REQUESTS_A_NODE = 0.2
# Long enough for every command of a crowd to be polling at the same time, as on AWS.
SECONDS_TO_CHANGE_STATE = 15
THROTTLED = ("RequestLimitExceeded", "Throttling", "ThrottlingException")


@dataclass
class Cost:
    actions: Counter
    throttled: int
    seconds: float

    @property
    def requests(self):
        return self.actions.total()


class Account:
    """An empty account, and one user with one state folder who has a single back end."""

    def __init__(self, program, bed, back_end, folder):
        self.program, self.bed = program, bed
        conf = folder / "load.conf"
        facilities = ("select required", "provision provider", "ports provider")
        conf.write_text("".join(f"{each} {back_end}\n" for each in facilities))
        places = {"SKY_LAUNCH_CONF": conf, "SKY_LAUNCH_STATE_DIR": folder / "state", "HOME": folder}
        self.environment = os.environ | places
        bed.configure(paging=False)  # pages are as large as AWS's
        rates.impose(bed)

    def _run(self, words):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run([self.program, *words], env=self.environment, **options)

    def cost(self, *commands):
        """Runs the commands side by side. The calls that AWS makes for us are not counted."""
        self.bed.clear_requests()
        start = time.perf_counter()
        with ThreadPoolExecutor(len(commands)) as pool:
            failures = [done.stderr for done in pool.map(self._run, commands) if done.returncode]
        seconds = time.perf_counter() - start
        assert not failures, f"{len(failures)} of {len(commands)} failed:\n{failures[0]}"
        lines = [line for line in self.bed.requests() if line.connection and line.action]
        throttled = sum(line.error in THROTTLED for line in lines)
        return Cost(Counter(line.action for line in lines), throttled, seconds)

    def expect(self, state, count):
        states = [each["State"]["Name"] for each in self.bed.instances()]
        assert states == [state] * count, f"expected {count} {state}, and found {states}"

    def left(self):
        assert self.bed.take_violations() == []
        things = self.bed.inventory().values()
        return sorted(each["tags"].get("sky-launch:role", each["kind"]) for each in things)


def crowd(account, count):
    """The launches race for the SSH key, the key pair, the shared group and the price cache."""
    names = [f"c{number}" for number in range(count)]
    costs = {"launch": account.cost(*(("launch", "-y", "-c", name) for name in names))}
    account.expect("running", count)
    costs["down"] = account.cost(*(("down", "-y", name) for name in names))
    assert account.left() == ["key", "shared-group"], account.left()
    return costs


def large(account, nodes):
    costs = {}
    for name, more, state in (
        ("launch", ("-y", "-c", "large", f"--num-nodes={nodes}"), "running"),
        ("status -r", (), "running"),
        ("ports open", ("large", "8080"), "running"),
        ("ports close", ("large", "8080"), "running"),
        ("stop", ("-y", "large"), "stopped"),
        ("start", ("-y", "large"), "running"),
        ("down", ("-y", "large"), None),
    ):
        costs[name] = account.cost((*name.split(), *more))
        account.expect(state, nodes if state else 0)
    assert account.left() == ["key"], account.left()
    return costs


def in_new_account(program, back_end, scenario, size, **settings):
    bed = Bed()
    bed.reset()
    bed.configure(**settings)
    with tempfile.TemporaryDirectory() as folder:
        return scenario(Account(program, bed, back_end, Path(folder)), size)


def report_crowd(program, back_ends):
    print(f"| {LAUNCHES} at once | Requests | Throttled | Seconds |\n|---|---|---|---|")
    slow = dict.fromkeys(("pending", "shutting_down"), SECONDS_TO_CHANGE_STATE)
    for back_end in back_ends:
        for verb, cost in in_new_account(program, back_end, crowd, LAUNCHES, **slow).items():
            figures = f"{cost.requests} | {cost.throttled} | {cost.seconds:.0f}"
            print(f"| `{verb}`, {back_end} | {figures} |", flush=True)
    return True


def report_large(program, back_ends):
    met = True
    for back_end in back_ends:
        sizes = [min(size, MOST_IN_A_STACK) if back_end == "aws-cfn" else size for size in SIZES]
        few, many = (in_new_account(program, back_end, large, size) for size in sizes)
        if back_end == back_ends[0]:
            print(f"| Requests | {' | '.join(f'`{verb}`' for verb in few)} |")
            print("|---" * (len(few) + 1) + "|")
        for size, costs in zip(sizes, (few, many), strict=True):
            counts = " | ".join(str(cost.requests) for cost in costs.values())
            print(f"| {back_end}, {size} nodes | {counts} |", flush=True)
        allowed = MOST_REQUESTS_A_NODE * (sizes[1] - sizes[0])
        met = met and all(many[verb].requests - few[verb].requests <= allowed for verb in few)
    return met


def main(program, part=None, *back_ends):
    reports = {"crowd": report_crowd, "large": report_large}
    if "SKY_LAUNCH_BED" not in os.environ or part not in (None, *reports):
        sys.exit(__doc__)
    chosen = [reports[part]] if part else reports.values()
    if not all([report(program, back_ends or BACK_ENDS) for report in chosen]):
        sys.exit("A target is missed.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
