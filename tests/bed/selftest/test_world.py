"""The closed world: what is in it, what is not, and how it ends."""

import json
import os
import pwd
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from bed.api import wait_until

ENTER = str(Path(__file__).parent.parent / "enter")


def enter(*command, **options):
    environment = os.environ | {"SKY_LAUNCH_BED_NODES": "off"} | options.pop("env", {})
    options |= {"env": environment, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([ENTER, *command], **options)


def processes_with(word):
    lines = subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout
    return [line for line in lines.splitlines() if word in line]


def test_there_is_no_route_out(bed):
    wait_until(lambda: socket.if_nameindex() == [(1, "lo")], "old nodes' links to go")
    for family in ("-4", "-6"):
        table = subprocess.check_output(["ip", family, "-json", "route", "show", "table", "all"])
        assert {route["dev"] for route in json.loads(table)} <= {"lo"}
        assert "default" not in [route["dst"] for route in json.loads(table)]


def test_openssh_finds_the_scratch_home():
    assert pwd.getpwuid(os.getuid()).pw_dir == os.environ["HOME"] == "/run/bed/home"


def test_the_callers_cloud_settings_stay_outside():
    outside = ["AWS_PROFILE", "XDG_STATE_HOME", "https_proxy", "SSH_AUTH_SOCK"]
    text, _ = enter("env", "-0", env=dict.fromkeys([*outside, "KEPT"], "x")).communicate()
    inside = dict(entry.split("=", 1) for entry in text.split("\0") if entry)
    assert not inside.keys() & outside
    assert (inside["KEPT"], inside["AWS_EC2_METADATA_DISABLED"]) == ("x", "true")


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill $$", 143)])
def test_it_runs_in_the_callers_folder_and_gives_the_status(script, status):
    world = enter("sh", "-c", f"pwd -P; {script}", cwd=Path(ENTER).parent)
    assert world.communicate()[0].strip() == str(Path(ENTER).parent.resolve())
    assert world.returncode == status


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_behind(number):
    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    script = "setsid -f sleep 98765; echo up; exec sleep 98765"
    with enter("sh", "-c", script, preexec_fn=interruptible) as world:
        assert world.stdout.readline() == "up\n"
        assert processes_with("sleep 98765")
        world.send_signal(number)
        assert world.wait(10) in (128 + number, -number)
    wait_until(lambda: not processes_with("sleep 98765"), "the world to end", 10)


def test_checkip_tells_the_callers_address(bed):
    bed.set_caller_address("203.0.113.99")
    with urllib.request.urlopen(os.environ["SKY_LAUNCH_CHECKIP_URL"]) as reply:
        assert reply.read() == b"203.0.113.99\n"


def test_the_plugin_fails_violations_and_missing_nodes_under_ci():
    source = (
        "import boto3, contextlib\n"
        "def test_violation(bed):\n"
        "    with contextlib.suppress(Exception): boto3.client('kinesis').list_streams()\n"
        "def test_nodes(nodes): pass\n"
    )
    script = 'cd; cat >test_it.py; pytest -q -p bed.plugin -k "not violation" -rs; CI=true "$@"'
    command = ["sh", "-c", script, "sh", "pytest", "-q", "-p", "bed.plugin"]
    environment = {"PYTHONPATH": str(Path(ENTER).parents[1]), "CI": ""}
    text, _ = enter(*command, env=environment, stdin=subprocess.PIPE).communicate(source)
    assert "1 skipped" in text and "SKY_LAUNCH_BED_NODES is off" in text
    assert "does not cover the service kinesis" in text
    assert "1 failed, 1 error" in text
