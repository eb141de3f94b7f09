"""The pytest fixtures `bed` and `nodes`."""

import os

import pytest

from bed.api import Bed

LOG_LINES_SHOWN = 40


def _fail_on_violations(world):
    if violations := world.take_violations():
        pytest.fail("the gate saw:\n" + "\n".join(violations), pytrace=False)


@pytest.fixture
def bed():
    """A new, empty cloud whose instances boot no machine."""
    world = Bed()
    world.reset()
    yield world
    try:
        _fail_on_violations(world)
    finally:
        world.reset()


@pytest.fixture
def nodes(bed):
    """The same cloud, with a real machine for each running instance."""
    if reason := bed.why_no_nodes():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    bed.reset(nodes=True)
    return bed


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Makes a violation fail the test itself, and shows the request log with any failure."""
    world = getattr(item, "funcargs", {}).get("bed")
    if not isinstance(world, Bed):
        return (yield)
    try:
        outcome = yield
        _fail_on_violations(world)
    except (Exception, pytest.fail.Exception):
        lines = [str(line)[:400] for line in world.requests()[-LOG_LINES_SHOWN:]]
        item.add_report_section("call", "last requests", "\n".join(lines))
        raise
    return outcome
