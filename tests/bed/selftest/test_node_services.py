"""The nodes' stand-ins for systemd and NFS, and their console."""

from bed.api import wait_until
from bed.selftest.helpers import launch

UNIT = """\
[Service]
User=ubuntu
Environment=WORD=first
ExecStart=/bin/sh -c 'echo $(id -un) $WORD >>/home/ubuntu/ran; exec sleep 1000'
Restart=always
"""


def test_a_unit_runs_with_its_drop_ins_and_again_after_a_crash_or_a_reboot(nodes, ec2):
    (key,) = launch(ec2)
    nodes.wait_for_boot(key)

    def await_runs(count):
        def ran():
            return nodes.run_on_node(key, "cat /home/ubuntu/ran", check=False).stdout

        wait_until(lambda: ran() == "ubuntu second\n" * count, f"run {count}")

    nodes.run_on_node(
        key,
        "cd /etc/systemd/system && cat >a.service && mkdir a.service.d"
        " && echo Environment=WORD=second >a.service.d/b.conf && systemctl enable --now a",
        input=UNIT,
    )
    await_runs(1)
    nodes.run_on_node(key, "kill $(cat /proc/$(cat /run/bed-services/a.service)/task/*/children)")
    await_runs(2)
    ec2.reboot_instances(InstanceIds=[key])
    await_runs(3)
    stopped = nodes.run_on_node(key, "systemctl stop a && systemctl is-active a", check=False)
    assert stopped.returncode == 3


def test_a_node_mounts_only_what_another_exports_to_it(nodes, ec2):
    server, client = launch(ec2, 2)
    address = nodes.wait_for_boot(server)["PrivateIpAddress"]
    allowed = nodes.wait_for_boot(client)["PrivateIpAddress"]
    nodes.run_on_node(
        server,
        f"mkdir -p /var/lib/nfs && echo '/srv {allowed}(rw)' >/var/lib/nfs/etab"
        " && touch /lib/systemd/system/nfs-server.service && systemctl start nfs-server",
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
