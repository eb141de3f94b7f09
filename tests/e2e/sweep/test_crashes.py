"""Each command, struck at each of its requests in turn, can be repeated and can be undone.

$SKY_LAUNCH_SWEEP is `all`, or the seed of a sample. $SKY_LAUNCH_SWEEP_AT is a glob for requests.
"""

import collections
import fnmatch
import os
import random
import time
import zlib

import pytest

from sweep.scenarios import SCENARIOS
from sweep.trial import FAULTS, READS, points_in

pytestmark = pytest.mark.slow

EXTENT = os.environ.get("SKY_LAUNCH_SWEEP", "1")
ONLY = os.environ.get("SKY_LAUNCH_SWEEP_AT", "*")
SAMPLE = 3  # faults for each command
PARTS = 4  # of a whole sweep of one command with one fault, so that its waits overlap
SEQUELS = ("repeat", "delete")
_rehearsals = {}


def rehearse(begin, name):
    """The requests of the command when all goes well, and the account that it leaves."""
    if name not in _rehearsals:
        with begin(SCENARIOS[name]) as trial:
            trial.expect(trial.run(trial.scenario.command) == 0, "it fails with no fault")
            points, account = list(points_in(trial.bed.requests())), None
            while account != (account := trial.account()):
                time.sleep(0.5)
            trial.delete()
        _rehearsals[name] = points, account
    return _rehearsals[name]


def play(trial, point, fault, sequel, wanted):
    """Returns the exit code of the struck command, or None if the fault met no request."""
    scenario = trial.scenario
    code, reached = trial.strike(point, fault)
    if sequel == "repeat":
        trial.free_disk()
        if code != 0:
            idle = scenario.command == scenario.delete and not trial.leftovers()
            again = trial.run(scenario.command)
            trial.expect(again == 0 or (idle and again == 2), "repeating failed")
        trial.reaches(wanted)
    trial.delete()
    return code if reached else None


def sweep(begin, record_property, name, choose):
    points, wanted = rehearse(begin, name)
    counts, failures = collections.Counter(), []
    for point, fault in choose([each for each in points if fnmatch.fnmatch(str(each), ONLY)]):
        for sequel in SEQUELS:
            try:
                with begin(SCENARIOS[name]) as trial:
                    code = play(trial, point, fault, sequel, wanted)
            except AssertionError as error:
                failures.append(f"=== {name}, {fault} at {point}, then {sequel}: {error}")
                counts["FAILED"] += 1
                continue
            counts[fault if code is not None else "not reached"] += 1
            # After a command that succeeded, the first sequel was nothing but the deletion.
            if code is None or (code == 0 and fault != "full-disk"):
                break
    record_property("sweep", (name.split(".")[0], dict(counts)))
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


if EXTENT == "all":

    @pytest.mark.parametrize("part", range(PARTS))
    @pytest.mark.parametrize("fault", FAULTS)
    @pytest.mark.parametrize("name", SCENARIOS)
    def test_at_every_request(begin, record_property, name, fault, part):
        def choose(points):
            """Worlds may see requests in different orders, and must agree on the parts."""
            mine = [each for each in points if zlib.crc32(str(each).encode()) % PARTS == part]
            return [(point, fault) for point in mine if point.suits(fault)]

        sweep(begin, record_property, name, choose)

else:

    @pytest.mark.parametrize("name", SCENARIOS)
    def test_at_some_requests(begin, record_property, name):
        def choose(points):
            """Requests that change something are likelier to be drawn."""
            cases = [(point, fault) for point in points for fault in FAULTS if point.suits(fault)]
            cases.sort(key=str)
            weights = [1 if point.action.startswith(READS) else 4 for point, _ in cases]
            return random.Random(f"{EXTENT} {name}").choices(cases, weights, k=SAMPLE)

        sweep(begin, record_property, name, choose)
