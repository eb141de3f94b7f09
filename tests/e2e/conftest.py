"""The fixture `sky`: the installed command, with a home, a state and a working folder of its own."""

import os
from pathlib import Path

import pytest
from launcher import SOURCE, Launcher


def pytest_sessionstart():
    if "SKY_LAUNCH_CHECKIP_URL" not in os.environ:
        pytest.exit("these tests run only inside tests/bed/enter; see ./bootstrap check")


@pytest.fixture(scope="session")
def build_dir():
    """A build that is installed under its own `prefix` folder, as ./bootstrap leaves it."""
    return Path(os.environ.get("SKY_LAUNCH_BUILD_DIR", SOURCE / ".build/check")).resolve()


@pytest.fixture
def sky(build_dir, tmp_path, monkeypatch):
    launcher = Launcher(build_dir / "prefix", tmp_path, monkeypatch)
    yield launcher
    launcher.end_local_nodes()


@pytest.fixture
def shared_data():
    folder = SOURCE.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
