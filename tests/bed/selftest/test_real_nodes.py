"""Real nodes: that they show the habits of stock images, and leave the host alone."""

import subprocess
from pathlib import Path

import pytest

from bed.api import wait_until
from bed.nodes.real import cgroups
from bed.selftest.helpers import GPU, launch

pytestmark = [pytest.mark.real_nodes, pytest.mark.slow]


def test_without_user_data_a_node_has_the_habits_that_break_jobs(nodes, ec2):
    (key,) = launch(ec2, image=GPU, InstanceType="g4dn.xlarge")
    nodes.wait_for_boot(key)

    def said(command):
        done = nodes.run_on_node(key, command, check=False)
        return done.stdout + done.stderr

    assert said("systemctl is-system-running --wait") == "running\n"
    assert "DataSourceEc2" in said("cloud-init status --long")
    wait_until(lambda: "Could not get lock" in said("apt-get update"), "apt's lock to be held")
    assert "/usr/local/cuda" in said("su - ubuntu -c 'echo $LD_LIBRARY_PATH'")
    assert "Storage Driver: overlay2" in said("su ubuntu -c 'docker info'")

    said("systemctl stop apt-daily-upgrade; apt-get update")
    unit = "[Service]\nExecStart=/usr/bin/python3 -c 'import time; time.sleep(999)'\n"
    nodes.run_on_node(
        key, "cat >/etc/systemd/system/work.service; systemctl start work", input=unit
    )
    before = said("systemctl show -p MainPID work")
    nodes.run_on_node(key, "apt-get install -y --reinstall zlib1g", timeout=120)
    assert said("systemctl show -p MainPID work") != before


def test_a_node_cannot_tune_the_kernel_and_its_cgroups_go_with_it(nodes, ec2):
    (key,) = launch(ec2)
    nodes.wait_for_boot(key)
    for path in ("/proc/sys/vm/swappiness", "/proc/sys/kernel/core_pattern", "/sys/kernel/mm"):
        assert nodes.run_on_node(key, f"test -w {path}", check=False).returncode == 1
    assert nodes.run_on_node(key, "grep ^0:: /proc/1/cgroup").stdout == "0::/init.scope\n"
    mark = f"{key}.service"
    nodes.run_on_node(key, f"systemd-run --unit={mark} sleep 999")
    (service,) = cgroups.ROOT.glob(f"**/{cgroups.PREFIX}*/node-*/system.slice/{mark}")

    ec2.stop_instances(InstanceIds=[key])
    nodes.wait_for_state(key, "stopped")
    assert "poweroff.target" in nodes.journal(key)
    assert not service.parents[1].exists()
    subprocess.run([Path(__file__).parents[1] / "enter", "true"], check=True)
    assert service.parents[2].exists()  # another world's sweep spares this one's folder
