"""Building and installing as a user does, away from the checkout."""

import os
import shutil
import subprocess

import pytest

from launcher import SOURCE

pytestmark = pytest.mark.slow

SOURCES = ["Makefile.am", "configure.ac", "LICENSE", "README.md", "bootstrap"]
FOLDERS = ["conf", "core", "docs", "include", "m4", "modules", "tests"]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in ("CONFIGURE_FLAGS", "BUILD_NAME"):
        monkeypatch.delenv(name, raising=False)
    copy = tmp_path / "checkout"
    for name in FOLDERS:
        shutil.copytree(SOURCE / name, copy / name)
    for name in SOURCES:
        shutil.copy(SOURCE / name, copy)
    return copy


def shell(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout + done.stderr


def test_the_installed_files_run_the_demo_with_the_checkout_gone(sky, checkout, tmp_path):
    prefix = tmp_path / "prefix"
    install = f"make -s -j{os.cpu_count()} install"
    built = shell(f"autoreconf -i && ./configure --prefix={prefix} && {install}", checkout)
    assert "cannot remove" not in built

    conf = prefix / "etc/sky-launch.conf"
    conf.write_text(conf.read_text() + "# edited\n")
    shell(install, checkout)
    assert conf.read_text().endswith("# edited\n")
    shutil.rmtree(checkout)

    sky.program = prefix / "bin/sky-launch"
    examples = prefix / "share/doc/sky-launch/examples"
    assert sky.json("offers", examples / "gpu.yaml")[0]["instance_type"] == "g4dn.xlarge"
    assert "(rank 1) Hello from node 1 of 2" in sky.launch("--infra=local", examples / "hello.yaml")
    sky.down()


def test_bootstrap_demo_needs_no_account_and_no_network(sky, bed, checkout, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    output = shell("./bootstrap demo", checkout)
    for text in ("g4dn.xlarge", "$0.526", "Hello from node 0 of 2", "Hello from node 1 of 2"):
        assert text in output
    assert bed.requests() == [] and not sky.state.exists()
    assert list(checkout.glob(".build/*/demo-state/clusters/*")) == []
