"""The nodes' stand-in for NFS, and their console."""

from bed.api import wait_until
from bed.selftest.helpers import launch


def test_a_node_mounts_only_what_another_exports_to_it(nodes, ec2):
    server, client = launch(ec2, 2)
    address = nodes.wait_for_boot(server)["PrivateIpAddress"]
    allowed = nodes.wait_for_boot(client)["PrivateIpAddress"]
    nodes.run_on_node(
        server,
        f"mkdir -p /var/lib/nfs && echo '/srv {allowed}(rw)' >/var/lib/nfs/etab"
        " && setsid -f /usr/lib/bed/nfs-server.py >/dev/null 2>&1",
    )
    mount = f"mount -t nfs4 {address}:/srv /mnt"
    wait_until(lambda: not nodes.run_on_node(client, mount, check=False).returncode, "the mount")
    nodes.run_on_node(client, "echo shared >/mnt/file")
    assert nodes.run_on_node(server, "cat /srv/file").stdout == "shared\n"
    refused = nodes.run_on_node(client, f"mount -t nfs4 {address}:/etc /media", check=False)
    assert "access denied by server" in refused.stderr


def test_the_console_has_what_user_data_printed_and_uptime_starts_at_boot(nodes, ec2):
    (key,) = launch(ec2, UserData="#!/bin/sh\necho up $(cut -d . -f 1 /proc/uptime)\n")
    nodes.wait_for_boot(key)
    word, seconds = ec2.get_console_output(InstanceId=key)["Output"].split()
    assert word == "up" and int(seconds) < 30
