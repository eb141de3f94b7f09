#!/usr/bin/python3 -IS
"""A stand-in for Docker that records each call in /var/log/docker.jsonl, and runs containers.

A container has mount and pid namespaces and a root of its own, which lasts, with the node's /usr.
As with a daemon, what runs in it is no child of the client, and gets only its three streams.
"""

import argparse
import base64
import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

STORE = Path("/var/lib/docker")
LOG = Path("/var/log/docker.jsonl")
PATH = "/opt/image/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
LOGINS = {r"private\.test": "reader:open 'sesame' $(now)", r"\d{12}\.dkr\.ecr\..*": "AWS:ecr-token"}
MAKE_ROOT = """
    mkdir -p "$1"; cd "$1"; mkdir -p usr root home opt/image/bin run proc sys dev var workspace
    mkdir -m 1777 tmp; cp -a /etc .; cp -P /bin /sbin /lib* .; cp /etc/skel/.[bp]* root
    touch .dockerenv; echo image >workspace/from-image
    userdel --prefix "$1" "$3"
    [ "$2" = 0 ] || { useradd --prefix "$1" -u "$2" -d /home/app app; install -d -o "$2" home/app; }
"""
ENTER_ROOT = """
    root=$1; shift
    mount --bind "$root" "$root"; cd "$root"
    mount --bind -o ro /usr usr; mount --rbind /dev dev; mount -t proc proc proc
    while [ "$1" != -- ]; do mkdir -p ".$2"; mount --rbind "$1" ".$2"; shift 2; done; shift
    mkdir -p run/old; pivot_root . run/old; umount -l /run/old
    touch /run/started; exec "$@"
"""


def fail(message, code=1):
    print(message, file=sys.stderr)
    sys.exit(code)


def parse(words, *, flags="", values="", rest="*"):
    parser = argparse.ArgumentParser("docker", allow_abbrev=False)
    for names in flags.split():
        parser.add_argument(*names.split("|"), action="store_true")
    for names in values.split():
        parser.add_argument(*names.split("|"), action="append", default=[])
    parser.add_argument("subject")
    parser.add_argument("rest", nargs=rest)
    return parser.parse_args(words)


def variables(assignments, environment):
    pairs = [text.partition("=") for text in assignments]
    return {k: v if has else environment[k] for k, has, v in pairs if has or k in environment}


class Container:
    def __init__(self, name):
        self.folder = STORE / "containers" / name
        if not (self.folder / "config").exists():
            fail(f"Error response from daemon: No such container: {name}")
        self.config = json.loads((self.folder / "config").read_text())
        self._pid_file = Path(f"/run/docker-{name}.pid")

    def pid(self):
        """That of its first process, if it runs."""
        try:
            parent = self._pid_file.read_text()
            return Path(f"/proc/{parent}/task/{parent}/children").read_text().strip()
        except OSError:
            return None

    def start(self):
        root = self.folder / "root"
        (root / "run/started").unlink(missing_ok=True)
        subprocess.run(["mount", "--make-rshared", "/"], check=True)
        spaces = ["--mount", "--pid", "--fork", "--kill-child", "--propagation=slave"]
        volumes = [part for volume in self.config["volumes"] for part in volume.split(":")[:2]]
        with open(self.folder / "log", "w") as log:
            process = subprocess.Popen(
                ["unshare", *spaces, "sh", "-ec", ENTER_ROOT, "sh", root, *volumes, "--"]
                + self.config["command"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={"PATH": PATH},
                start_new_session=True,
            )
        self._pid_file.write_text(str(process.pid))
        while not (root / "run/started").exists():
            if process.poll() is not None:
                fail((self.folder / "log").read_text(), 125)
            time.sleep(0.005)


def login_for(server, client):
    path = Path(client["config"], "config.json")
    config = json.loads(path.read_text()) if path.exists() else {}
    if helper := config.get("credHelpers", {}).get(server):
        words = [f"docker-credential-{helper}", "get"]
        reply = json.loads(subprocess.check_output(words, input=server.encode()))
        return f"{reply['Username']}:{reply['Secret']}"
    return base64.b64decode(config.get("auths", {}).get(server, {}).get("auth", "")).decode()


def admits(server, login):
    return all(login == right for pattern, right in LOGINS.items() if re.fullmatch(pattern, server))


def do_login(words, client):
    given = parse(words, flags="--password-stdin", values="--username")
    login = f"{given.username[-1]}:{sys.stdin.read().removesuffix(chr(10))}"
    if not admits(given.subject, login):
        fail("Error response from daemon: unauthorized: incorrect username or password")
    entry = {given.subject: {"auth": base64.b64encode(login.encode()).decode()}}
    Path(client["config"]).mkdir(exist_ok=True)
    Path(client["config"], "config.json").write_text(json.dumps({"auths": entry}))


def do_pull(words, client):
    image = parse(words, flags="--quiet").subject
    server = image.split("/")[0]
    time.sleep(600 if image == "endless" else 0)
    if "missing" in image or not admits(server, login_for(server, client)):
        fail(f"Error response from daemon: pull access denied for {image}")
    with open(STORE / "images", "a") as images:
        print(image, file=images)


def do_create(words, client):
    """An image whose tag is `user-N` runs as that user."""
    values = """--name --network|--net --ipc --gpus --device --ulimit --cap-add --security-opt
        --entrypoint --env|-e --volume|-v --shm-size"""
    given = parse(words, values=values, rest=argparse.REMAINDER)
    folder = STORE / "containers" / given.name[-1]
    if len(given.network) > 1:
        fail('docker: network "host" is specified multiple times', 125)
    if missing := [path for path in given.device if not os.path.exists(path)]:
        fail(f"docker: error gathering device information: {missing}", 125)
    if given.gpus and not os.path.exists("/usr/bin/nvidia-smi"):
        fail('docker: could not select device driver "" with capabilities: [[gpu]]', 125)
    if folder.exists() or given.subject not in (STORE / "images").read_text().split():
        fail("docker: the name is in use, or the image has not been pulled", 125)
    user = given.subject.partition(":user-")[2] or "0"
    login = os.environ.get("SUDO_USER", "")
    subprocess.run(["sh", "-ec", MAKE_ROOT, "sh", folder / "root", user, login], check=True)
    if given.subject == "python":
        venv = ["/usr/bin/python3", "-m", "venv", "--without-pip", folder / "root/opt/image"]
        subprocess.run(venv, check=True)
    config = {
        "user": user,
        "env": {"PATH": PATH, "IMAGE": given.subject} | variables(given.env, client["env"]),
        "volumes": given.volume,
        "command": given.entrypoint[-1:] + given.rest,
    }
    (folder / "config").write_text(json.dumps(config))


def do_start(words, _):
    container = Container(parse(words).subject)
    if not container.pid():
        container.start()


def do_rm(words, _):
    container = Container(parse(words, flags="--force").subject)
    if pid := container.pid():
        os.kill(int(pid), 9)
    subprocess.run(["rm", "-r", container.folder], check=True)


def do_inspect(words, _):
    given = parse(words, values="--format --type")
    assert given.format == ["{{.State.Running}}"]
    print(json.dumps(bool(Container(given.subject).pid())))


def do_exec(words, client):
    values = "--user|-u --env|-e"
    given = parse(words, flags="--interactive|-i --tty|-t", values=values, rest=argparse.REMAINDER)
    container = Container(given.subject)
    if not (pid := container.pid()):
        fail(f"Error response from daemon: container {given.subject} is not running")
    user = (given.user or [container.config["user"]])[-1]
    environment = {"HOME": "/root" if user == "0" else "/home/app"} | container.config["env"]
    if not given.interactive:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    words = ["nsenter", "-t", pid, "-m", "-p", "-r", "-w", "-S", user, "-G", user, *given.rest]
    os.execve("/usr/bin/nsenter", words, environment | variables(given.env, client["env"]))


def serve(client, words):
    STORE.mkdir(exist_ok=True)
    with open(LOG, "a") as log:
        print(json.dumps(words), file=log)
    if words[0] == "--config":
        client["config"], words = words[1], words[2:]
    if words[0] not in ("info", "version"):
        globals()[f"do_{words[0]}"](words[1:], client)


def relay(source, target):
    try:
        while chunk := os.read(source, 65536):
            while chunk:
                chunk = chunk[os.write(target, chunk) :]
    except BrokenPipeError:
        pass


def call_daemon(words):
    wanted = {word.rpartition("--env=")[2] for word in words}
    environment = {name: value for name, value in os.environ.items() if name in wanted}
    client = {"config": os.path.expanduser("~/.docker"), "env": environment}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    daemon = subprocess.Popen(
        ["/usr/bin/sudo", "/usr/lib/bed/docker.py", "daemon", json.dumps(client), *words],
        env={},
        cwd="/",
        start_new_session=True,
        **pipes,
    )

    def feed():
        if {"-i", "--interactive", "--password-stdin"} & set(words):
            relay(0, daemon.stdin.fileno())
        daemon.stdin.close()

    threading.Thread(target=feed, daemon=True).start()
    errors = threading.Thread(target=relay, args=(daemon.stderr.fileno(), 2))
    errors.start()
    relay(daemon.stdout.fileno(), 1)
    errors.join()
    code = daemon.wait()
    os._exit(code if code >= 0 else 128 - code)


if sys.argv[1] == "daemon":
    serve(json.loads(sys.argv[2]), sys.argv[3:])
else:
    call_daemon(sys.argv[1:])
