"""Secrets reach a job whole, never a node's disk, and no log."""

import hashlib
import os
import random
import select
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from launcher import AWKWARD, SOURCE, lines_of, processes_with, wait_until

TOKEN = "hf_QwErTy0123456789"
KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n-----END KEY-----\n"


def files_with(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if text.encode() in path.read_bytes()]


def test_however_a_script_prints_a_secret_the_logs_hide_it(sky):
    secrets = {"TOKEN": TOKEN, "KEY": KEY, "ODD": 'zq\'xj "vk" $wf\\ é!', "LONG": "qz" + AWKWARD}
    run = r"""
        for name in TOKEN KEY ODD LONG; do printf %s "${!name}" | sha256sum; done
        env; export -p; set; printf '%q\n' "$TOKEN" "$KEY" "$ODD" "$LONG"; echo $ODD $KEY
        LC_ALL=C printf '%q\n' "$ODD"; echo "${ODD@Q}"; echo "$KEY" | cat -n
        python3 -c 'if True:
            import json, os, shlex, urllib.parse
            for value in map(os.environ.get, ("KEY", "ODD", "LONG")):
                print(repr(value), json.dumps(value), json.dumps(value, ensure_ascii=False))
                print(shlex.quote(value), urllib.parse.quote(value, safe=""))'
        printf 'halves %s' "${TOKEN:0:9}"; sleep 0.3; echo "${TOKEN:9} end"
        set -x; : "$TOKEN" "$KEY" "$ODD" "$LONG" $KEY; copy=$ODD; set +x
        printf 'last hf_'
    """
    flags = [f"--secret={name}={value}" for name, value in secrets.items()]
    done = sky.call("-y", "-c", "dev", "--infra=local", *flags, sky.task(run=run))
    lines = lines_of(done, "(rank 0) ")
    sums = [hashlib.sha256(value.encode()).hexdigest() + "  -" for value in secrets.values()]
    assert lines[:4] == sums and lines[-1] == "last hf_"
    assert "halves *** end" in lines and "TOKEN=***" in lines
    sky.run("logs", "dev", "--sync-down")
    for piece in ("QwErTy", "MIIEvQ", "AQEFAA", "zq'", "xj ", "xj%", "xj\\", "qzit", "touch pwned"):
        assert [line for line in lines if piece in line] == []
        assert files_with(sky.state, piece) + files_with(sky.home, piece) == []


@pytest.mark.parametrize("seed", range(3))
def test_the_mask_does_not_depend_on_how_the_output_is_cut(seed):
    chance = random.Random(seed)
    secrets = ["ab*ab\nab?", "[c]dd[c]", "eeee"]
    words = [*secrets, *(secret[:-1] for secret in secrets), "\r", "\n", "é"]
    text = "".join(chance.choice(words) + chance.choice(" -") for _ in range(60))
    reader, writer = os.pipe()
    command = ["bash", "-c", f'exec bash "$0" 5<&{reader}', SOURCE / "modules/runner/mask.sh"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [reader]}
    with subprocess.Popen(command, **pipes) as mask:
        mask.stdin.write(shlex.join(secrets).encode())
        mask.stdin.close()
        left = text.encode()
        while left:
            left = left[os.write(writer, left[: chance.randint(1, 30)]) :]
            wait_until(lambda: not select.select([reader], [], [], 0)[0], pause=0.001)
        os.close(writer)
        masked = mask.stdout.read().decode()
    os.close(reader)
    for secret in secrets:
        text = text.replace(secret, "***")
    assert masked == text and "***" in text


def test_no_secret_is_on_a_disk_while_a_job_waits_runs_or_is_cut_off(sky, nodes, nap):
    run = f"echo $TOKEN; {nap}"
    flags = ["-d", "--gpus", "T4:1", "--num-nodes", "2", "--secret", f"TOKEN={TOKEN}", run]
    sky.launch(*flags)
    sky.run("exec", "dev", *flags)
    wait_until(lambda: sky.output("logs", "dev", "1", "--no-follow").count("***\n") == 2)
    assert [job["status"] for job in sky.json("queue", "dev")] == ["PENDING", "RUNNING"]
    assert processes_with(TOKEN) == []
    search = f"grep -rlsF -D skip {TOKEN} /home /tmp /var/tmp /var/log /dev/shm; true"
    assert [nodes.run_on_node(node, search).stdout for node in sky.node_ids()] == ["", ""]


def test_a_killed_driver_leaves_no_secret(sky, nap):
    sky.launch("--infra=local", "-d", "--secret", f"TOKEN={TOKEN}", f"echo $TOKEN; {nap}")
    wait_until(lambda: processes_with(nap))
    os.kill(min(processes_with(f"{sky.state}/local/", "drive.sh 1")), signal.SIGKILL)
    assert "driver was killed" in sky.run("logs", "dev", code=100)
    assert processes_with(f"{sky.state}/local/", "mask.sh") == []
    assert files_with(sky.state, TOKEN) == []


def test_a_large_secret_arrives_and_a_tiny_one_is_pointed_out(sky):
    large = random.Random(0).randbytes(50000).hex()
    flags = ["--secret", f"LARGE={large}", "--secret", "TINY=1"]
    done = sky.call("-y", "-c", "dev", "--infra=local", *flags, "echo ${#LARGE} $LARGE $TINY")
    assert lines_of(done, "(rank 0) ") == ["100000 *** 1"] and "TINY is too short" in done.stderr


def test_a_managed_jobs_secret_is_in_none_of_its_logs(sky, jobs):
    done = jobs.launch("--infra=local", "--secret", f"TOKEN={TOKEN}", "set -x; test $TOKEN")
    assert lines_of(done, "(rank 0) ") == ["+ test ***"]
    assert "***" in Path(sky.output("jobs", "logs", "--sync-down").strip()).read_text()
    assert files_with(sky.state, TOKEN) + files_with(sky.home, TOKEN) == []
