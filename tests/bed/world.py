"""Furnishes the namespaces that `enter` made, starts the gate, and runs the command in them.

The first process stays outside the pid namespace to pass signals on. Its child is pid 1: when
that ends, the kernel ends every other process and frees every mount and interface.
"""

import ctypes
import fcntl
import os
import pwd
import signal
import socket
import struct
import sys
import traceback
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from bed import layout
from bed.nodes.real import cgroups

LIBC = ctypes.CDLL(None, use_errno=True)
MS_BIND = 0x1000
PR_SET_PDEATHSIG = 1
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
SI_KERNEL = 0x80
ENDING = {signal.SIGTERM, signal.SIGHUP}
WATCHED = ENDING | {signal.SIGINT, signal.SIGQUIT, signal.SIGCHLD, signal.SIGALRM}
GRACE_SECONDS = 5
CLEARED_PREFIXES = ("AWS_", "XDG_", "MOTO_", "BOTO_", "SSH_AUTH_SOCK", "SSH_AGENT_PID")


def mount(source, target, kind="", flags=0, options=""):
    words = [os.fsencode(word) for word in (source, target, kind)]
    if LIBC.mount(*words, ctypes.c_ulong(flags), options.encode()) != 0:
        sys.exit(f"test bed: cannot mount {target}: {os.strerror(ctypes.get_errno())}")


def make_scratch():
    """Covers /run, which also hides the sockets of the host's daemons."""
    mount("proc", "/proc", "proc")
    mount("bed", "/run", "tmpfs", options="mode=755")
    for folder in (layout.HOME, layout.TMP, layout.DISKS, layout.PORTAL):
        folder.mkdir(parents=True)
    layout.TMP.chmod(0o1777)


def hide_real_home():
    """OpenSSH asks passwd for the home folder, so that must name the scratch one too."""
    homes = {Path(pwd.getpwuid(0).pw_dir), Path(os.environ.get("HOME", "/"))}
    private = [home / name for home in homes for name in (".ssh", ".aws")]
    for folder in (*private, "/etc/ssh/ssh_config.d"):
        if os.path.isdir(folder):
            mount("hidden", folder, "tmpfs", options="mode=700")
    rows = [line.split(":") for line in Path("/etc/passwd").read_text().splitlines()]
    for row in rows:
        if len(row) == 7 and row[2] == "0":
            row[5] = str(layout.HOME)
    passwd = layout.SCRATCH / "passwd"
    passwd.write_text("".join(":".join(row) + "\n" for row in rows))
    passwd.chmod(0o644)
    mount(passwd, "/etc/passwd", flags=MS_BIND)


def listen():
    """Opens the gate's sockets now, so that early callers queue while moto loads."""
    with socket.socket() as probe:
        fcntl.ioctl(probe, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    control = socket.socket(socket.AF_UNIX)
    control.bind(layout.CONTROL)
    control.listen()
    gate = socket.create_server(layout.GATE, backlog=512)
    return gate, socket.create_server(layout.CHECKIP), control


def set_environment(cache):
    for name in list(os.environ):
        if name.startswith(CLEARED_PREFIXES) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=layout.GATE_URL,
        AWS_ACCESS_KEY_ID=layout.ACCESS_KEY,
        AWS_SECRET_ACCESS_KEY=layout.SECRET_KEY,
        AWS_DEFAULT_REGION=layout.REGION,
        AWS_EC2_METADATA_DISABLED="true",
        SKY_LAUNCH_CHECKIP_URL=layout.CHECKIP_URL,
        SKY_LAUNCH_BED=str(layout.SCRATCH),
        SKY_LAUNCH_TEST_CACHE=cache,
        HOME=str(layout.HOME),
        TMPDIR=str(layout.TMP),
        PATH=os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", os.defpath),
        PYTHONDONTWRITEBYTECODE="1",
    )


def fork(function, *arguments):
    """Runs a function in a child, which exits with its result."""
    pid = os.fork()
    if pid:
        return pid
    status = 1
    try:
        status = function(*arguments)
    except SystemExit as stop:
        print(stop, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status or 0)


def run_gate(sockets, image, no_nodes):
    os.setsid()
    os.chdir("/")
    os.umask(0o022)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(layout.GATE_LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
    os.dup2(1, 2)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, WATCHED)
    from bed.gate.server import serve

    serve(*sockets, image, no_nodes)


def run_command(command):
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, WATCHED)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"test bed: {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


def supervise(child, gate=None):
    """Reaps children and passes signals on until `child` ends; returns its exit status."""
    while True:
        event = signal.sigwaitinfo(WATCHED)
        if event.si_signo == signal.SIGALRM:
            os.kill(child, signal.SIGKILL)
        elif event.si_signo in ENDING:
            os.kill(child, event.si_signo)
            signal.alarm(GRACE_SECONDS)
        elif event.si_signo != signal.SIGCHLD and event.si_code != SI_KERNEL:
            os.kill(child, event.si_signo)  # the terminal's signals reach the command directly
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                status = os.waitstatus_to_exitcode(ended[1])
                return status if status >= 0 else 128 - status
            if ended[0] == gate:
                print(f"test bed: the gate died:\n{layout.GATE_LOG.read_text()}", file=sys.stderr)


def run_init(cache, image, no_nodes, *command):
    LIBC.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    make_scratch()
    hide_real_home()
    set_environment(cache)
    sockets = listen()
    gate = fork(run_gate, sockets, image, no_nodes)
    for listener in sockets:
        listener.close()
    return supervise(fork(run_command, command), gate)


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, WATCHED)
    cgroups.sweep()
    outcome = supervise(fork(run_init, *sys.argv[1:]))
    cgroups.sweep()
    sys.exit(outcome)
