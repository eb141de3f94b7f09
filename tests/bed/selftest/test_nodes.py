"""Real nodes: logging in, the firewall, disks, power and user data."""

import gzip
import ipaddress
import socket
import subprocess
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

import pytest

from bed import layout
from bed.api import wait_until
from bed.selftest.helpers import AMAZON_LINUX, GPU, allow, launch, make_group, tcp

PUBLIC, PRIVATE = "PublicIpAddress", "PrivateIpAddress"


class Site:
    """A key pair, a group that lets the caller's ssh in, and nodes that have both."""

    def __init__(self, nodes, ec2, folder):
        self.nodes, self.ec2, self.folder, self.group = nodes, ec2, folder, make_group(ec2)
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "id"], check=True)
        self.public_key = (folder / "id.pub").read_text()
        ec2.import_key_pair(KeyName="key", PublicKeyMaterial=self.public_key)
        allow(ec2, self.group, tcp(22, nodes.caller_address + "/32"))

    def boot(self, count=1, **params):
        defaults = {"KeyName": "key", "SecurityGroupIds": [self.group]}
        given = {name: value for name, value in (defaults | params).items() if value is not None}
        return [self.nodes.wait_for_boot(key) for key in launch(self.ec2, count, **given)]

    def ssh(self, node, command, user="ubuntu", checking="accept-new"):
        options = [
            f"-oUserKnownHostsFile={self.folder}/known_hosts",
            f"-oHostKeyAlias={node['InstanceId']}",
            f"-oStrictHostKeyChecking={checking}",
            *("-oBatchMode=yes", "-oConnectTimeout=10", "-i", self.folder / "id"),
        ]
        words = ["ssh", *options, f"{user}@{node[PUBLIC]}", command]
        return subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def output(self, node, command):
        return self.nodes.run_on_node(node["InstanceId"], command).stdout

    def reaches(self, node, address):
        probe = f"timeout 0.5 bash -c ': </dev/tcp/{address}/22'"
        return self.nodes.run_on_node(node["InstanceId"], probe, check=False).returncode == 0


@pytest.fixture
def site(nodes, user, tmp_path):
    nodes.configure(pending=0.05, stopping=0.1, shutting_down=0.1, sshd_delay=0)
    return Site(nodes, user("ec2"), tmp_path)


def knock(address, port=22):
    with socket.socket() as probe:
        probe.settimeout(0.3)
        try:
            probe.connect((address, port))
        except TimeoutError:
            return "dropped"
        except ConnectionRefusedError:
            return "refused"
    return "open"


def test_a_node_looks_like_a_stock_image(site):
    first, second = site.boot(2)
    tools = "type -P rsync python3 flock setsid ps curl git ssh >/dev/null && test -s ~/.bashrc"
    said = site.ssh(first, f"{tools} && hostname && sudo -n id -un && echo $SSH_CLIENT")
    name = "ip-" + first[PRIVATE].replace(".", "-")
    assert said.stdout.split()[:3] == [name, "root", site.nodes.caller_address], said.stderr
    assert site.ssh(first, "true", user="root").returncode == 255
    keys = {site.output(node, "cat /etc/ssh/ssh_host_ed25519_key.pub") for node in (first, second)}
    assert len(keys) == 2


def test_the_key_comes_only_by_key_pair_or_user_data(site):
    (locked,) = site.boot(KeyName=None)
    assert "Permission denied" in site.ssh(locked, "true").stderr
    config = f"#cloud-config\nssh_authorized_keys:\n- {site.public_key}"
    (node,) = site.boot(KeyName=None, UserData=config, image=AMAZON_LINUX)
    assert site.ssh(node, "whoami", user="ec2-user").stdout == "ec2-user\n"


def test_sshd_comes_up_after_the_instance_runs(site):
    site.nodes.configure(sshd_delay=60)
    (key,) = launch(site.ec2, SecurityGroupIds=[site.group])
    address = site.nodes.wait_for_state(key, "running")[PUBLIC]
    wait_until(lambda: knock(address) == "refused", "the node to refuse", 10)


def test_groups_decide_what_the_launcher_reaches(site):
    (node,) = site.boot()
    ec2, public = site.ec2, node[PUBLIC]
    assert [knock(public), knock(public, 80), knock(node[PRIVATE])] == ["open", *["dropped"] * 2]
    allow(ec2, site.group, tcp(80, "0.0.0.0/0"))
    site.nodes.set_caller_address("203.0.113.8")
    assert [knock(public), knock(public, 80)] == ["dropped", "refused"]
    inside = make_group(ec2, "inside")
    allow(ec2, inside, tcp(22, "172.31.0.0/16"))
    ec2.modify_instance_attribute(InstanceId=node["InstanceId"], Groups=[inside])
    assert [knock(public, 80), knock(node[PRIVATE])] == ["dropped", "dropped"]
    site.nodes.join_vpc()
    assert [knock(public), knock(node[PRIVATE])] == ["dropped", "open"]


def test_groups_decide_what_nodes_reach(site):
    first, second = site.boot(2)
    (stranger,) = site.boot(SecurityGroupIds=None)
    assert not site.reaches(first, second[PRIVATE])
    allow(site.ec2, site.group, tcp(22, site.group))
    assert site.reaches(first, second[PRIVATE])
    assert not site.reaches(first, second[PUBLIC])
    assert not site.reaches(stranger, second[PRIVATE])
    allow(site.ec2, site.group, tcp(22, stranger[PUBLIC] + "/32"))
    assert site.reaches(stranger, second[PUBLIC])
    everything = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    site.ec2.revoke_security_group_egress(GroupId=site.group, IpPermissions=[everything])
    assert not site.reaches(first, second[PRIVATE])


def test_prefix_lists_and_elastic_addresses(site):
    ec2, group = site.ec2, make_group(site.ec2, "listed")
    entries = {"Entries": [{"Cidr": "203.0.113.0/24"}], "MaxEntries": 1, "AddressFamily": "IPv4"}
    made = ec2.create_managed_prefix_list(PrefixListName="office", **entries)["PrefixList"]
    source = {"PrefixListIds": [{"PrefixListId": made["PrefixListId"]}]}
    allow(ec2, group, {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22} | source)
    (node,) = site.boot(SecurityGroupIds=[group])
    elastic = ec2.allocate_address()
    assert ipaddress.ip_address(elastic["PublicIp"]) in layout.PUBLIC_RANGE
    ec2.associate_address(AllocationId=elastic["AllocationId"], InstanceId=node["InstanceId"])
    assert [knock(elastic["PublicIp"]), knock(node[PUBLIC])] == ["open", "dropped"]


def test_a_public_address_needs_a_gateway(site):
    (node,) = site.boot()
    with socket.create_server((site.nodes.internet_address, 22)):
        assert site.reaches(node, site.nodes.internet_address)
        (table,) = site.ec2.describe_route_tables()["RouteTables"]
        site.ec2.delete_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock="0.0.0.0/0")
        assert not site.reaches(node, site.nodes.internet_address)
    assert knock(node[PUBLIC]) == "dropped"


def test_stop_and_start_keep_the_disk_and_change_the_address(site):
    (old,) = site.boot(UserData="#!/bin/sh\necho once >>/var/boots\n")
    key = old["InstanceId"]
    site.ssh(old, "echo kept >file").check_returncode()
    site.ec2.stop_instances(InstanceIds=[key])
    assert site.nodes.wait_for_state(key, "stopped")[PUBLIC] is None
    site.ec2.start_instances(InstanceIds=[key])
    new = site.nodes.wait_for_boot(key)
    assert (new[PRIVATE], knock(old[PUBLIC])) == (old[PRIVATE], "dropped")
    assert site.ssh(new, "cat file /var/boots", checking="yes").stdout == "kept\nonce\n"


@pytest.mark.parametrize(
    ("behaviour", "command", "state"),
    [("stop", "poweroff", "stopped"), ("terminate", "shutdown -h now", "terminated")],
)
def test_powering_off_follows_the_shutdown_behaviour(site, behaviour, command, state):
    (node,) = site.boot()
    key = node["InstanceId"]
    attribute = {"InstanceInitiatedShutdownBehavior": {"Value": behaviour}}
    site.ec2.modify_instance_attribute(InstanceId=key, **attribute)
    assert site.ssh(node, command).returncode == 1
    site.ssh(node, f"sudo {command}")
    reason = site.nodes.wait_for_state(key, state)["StateReason"]["Code"]
    assert reason == "Client.InstanceInitiatedShutdown"


def test_reboot_and_halt_leave_the_instance_running(site):
    (node,) = site.boot(UserData="#cloud-config\nbootcmd:\n- echo booted\n")
    key = node["InstanceId"]
    site.nodes.run_on_node(key, "reboot", check=False)
    wait_until(lambda: site.nodes.console(key).count("booted") > 1, "the second boot")
    assert site.ssh(node, "grep -c booted /var/log/cloud-init-output.log").stdout == "2\n"
    site.nodes.run_on_node(key, "halt", check=False)
    wait_until(lambda: knock(node[PUBLIC]) == "refused", "sshd to end")
    assert len(site.nodes.instances(state="running")) == 1


def test_packed_user_data_runs_in_order(site):
    config = (
        "write_files:\n- {path: /opt/log, content: 'file '}\n"
        "runcmd:\n- [sh, -c, 'printf runcmd >>/opt/log']\n"
    )
    message = MIMEMultipart()
    message.attach(MIMEText(config, "cloud-config"))
    message.attach(MIMEText("#!/bin/sh\r\nprintf 'script ' >>/opt/log\r\n", "x-shellscript"))
    message.attach(MIMEText("printf 'no first line' >>/opt/log\n", "x-shellscript"))
    (node,) = site.boot(UserData=gzip.compress(message.as_bytes()))
    said = site.output(node, "cat /opt/log; echo; grep -c scripts_user /run/cloud-init/result.json")
    assert said == "file script runcmd\n1\n"


def test_gpus_show_only_with_a_driver_and_a_gpu(site):
    query = "nvidia-smi --query-gpu=name,memory.total --format=csv,noheader || echo $?"
    (node,) = site.boot(image=GPU, InstanceType="g4dn.12xlarge")
    assert site.output(node, query) == "Tesla T4, 16384 MiB\n" * 4
    for params in ({"image": GPU}, {"InstanceType": "g4dn.xlarge"}):
        assert site.output(site.boot(**params)[0], query) == "127\n"
