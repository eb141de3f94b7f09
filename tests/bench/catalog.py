"""Times `offers` and `show-gpus` on an imported catalog against `curl --version`.

    python3 tests/bench/catalog.py PROGRAM VMS_CSV [ROUNDS]

Each round runs every command once, in a shuffled order, so the figures are ratios of medians from
one run. None of the commands uses the network. The exit code is 1 if a target is missed.
"""

import csv
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

COMMANDS = (["offers", "--gpus", "L4"], ["offers", "--cpus", "8+"], ["show-gpus"])
MOST_TIMES_CURL, MOST_MEGABYTES, SCALE = 2, 25, 10


@dataclass
class Subject:
    words: list
    environment: dict
    seconds: list = field(default_factory=list)

    def run(self):
        silence = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_WRONLY, 0) for each in (1, 2)]
        start = time.perf_counter()
        child = os.posix_spawn(self.words[0], self.words, self.environment, file_actions=silence)
        _, status = os.waitpid(child, 0)
        self.seconds.append(time.perf_counter() - start)
        if status != 0:
            sys.exit(f"this failed: {' '.join(self.words)}")

    @property
    def milliseconds(self):
        return statistics.median(self.seconds) * 1000

    def megabytes(self):
        """GNU time starts the command, since a child's peak counts its parent's pages too."""
        words = [find("time"), "--format=%M", *self.words]
        done = subprocess.run(words, env=self.environment, capture_output=True, check=True)
        return int(done.stderr.split()[-1]) * 1024 / 1e6


def find(program):
    return shutil.which(program) or sys.exit(f"{program} is not installed")


def multiply(source, target):
    """Writes each row under SCALE names, so that there are more types to match and to rank."""
    with open(source, newline="") as old, open(target, "w", newline="") as new:
        reader = csv.DictReader(old)
        writer = csv.DictWriter(new, reader.fieldnames)
        writer.writeheader()
        for row in reader:
            names = (f"{row['InstanceType']}-{copy}" for copy in range(SCALE))
            writer.writerows(row | {"InstanceType": name} for name in names)
    return target


def subjects_on(program, catalog, home):
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    words = [program, "catalog", "import", catalog]
    subprocess.run(words, env=environment, stdout=subprocess.DEVNULL, check=True)
    return [Subject([program, *command], environment) for command in COMMANDS]


def report(curl, full, larger):
    print(f"curl --version takes {curl.milliseconds:.1f} ms.\n")
    print(f"| Command | ms | Times curl | Peak MB | Times as long at {SCALE} times the rows |")
    print("|---|---|---|---|---|")
    met = True
    for one, other in zip(full, larger, strict=True):
        ratio, megabytes = one.milliseconds / curl.milliseconds, one.megabytes()
        growth = other.milliseconds / one.milliseconds
        figures = f"{one.milliseconds:.1f} | {ratio:.2f} | {megabytes:.1f} | {growth:.1f}"
        print(f"| `{' '.join(one.words[1:])}` | {figures} |")
        met = met and ratio <= MOST_TIMES_CURL and megabytes < MOST_MEGABYTES and growth <= SCALE
    return met


def main(program, catalog, rounds="200"):
    program, catalog = os.path.abspath(find(program)), os.path.abspath(catalog)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chdir(folder)
        full = subjects_on(program, catalog, folder / "full")
        larger = subjects_on(program, multiply(catalog, folder / "larger.csv"), folder / "larger")
        curl = Subject([find("curl"), "--version"], full[0].environment)
        subjects = [curl, *full, *larger]
        for _ in range(int(rounds)):
            for subject in random.sample(subjects, len(subjects)):
                subject.run()
        if not report(curl, full, larger):
            sys.exit("A target is missed.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
