"""The bed's pytest fixtures."""

import contextlib
import os
from pathlib import Path

import pytest

from bed import layout
from bed.api import Bed
from bed.standins.downloads import Downloads
from bed.standins.registry import Registry

LOG_LINES_SHOWN = 40


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """A pytest that another one has started keeps its files in its own world, too."""
    if hasattr(config, "workerinput"):
        config.option.basetemp = None


def pytest_collection_modifyitems(config, items):
    """Virtual machines take many minutes, so only a run that has their image selects them."""
    if layout.VM_IMAGE not in os.environ:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("vm")])
        items[:] = [item for item in items if not item.get_closest_marker("vm")]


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


def _do_without(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture
def nodes(bed, request):
    """The same cloud, with a node for each running instance: a quick one, or a real one if the
    test is marked `real_nodes`, or a virtual machine if it is marked `vm`."""
    virtual = request.node.get_closest_marker("vm") is not None
    real = virtual or request.node.get_closest_marker("real_nodes") is not None
    if reason := bed.why_no_nodes(real):
        _do_without(reason)
    bed.reset(nodes="real" if real else True)
    if virtual:
        bed.configure(virtual_machines=True)
    return bed


@pytest.fixture
def fuse(nodes):
    """Nodes on which any user can mount a FUSE file system."""
    real_root = Path("/proc/self/uid_map").read_text().split()[:2] == ["0", "0"]
    if not real_root or "fuse" not in Path("/proc/filesystems").read_text():
        _do_without("FUSE on nodes needs root, and a kernel that has it")
    return nodes


@pytest.fixture
def downloads(nodes):
    """Given a folder, starts a web server from which nodes that have a way out fetch its files."""
    with contextlib.ExitStack() as servers:
        yield lambda folder: servers.enter_context(Downloads(folder))


@pytest.fixture
def registry(nodes):
    """The registry from which real nodes pull images."""
    with Registry() as server:
        yield server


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
        item.add_report_section("call", "denied by IAM", "\n".join(world.denials()[-5:]))
        for disk in layout.DISKS.glob("*/upper/var/log/journal"):
            node = disk.parents[3].name
            item.add_report_section("call", f"journal of {node}", world.journal(node, "-n", "60"))
        for disk in layout.DISKS.glob("*/disk"):
            node = disk.parent.name
            item.add_report_section("call", f"console of {node}", world.console(node)[-8000:])
        raise
    return outcome
