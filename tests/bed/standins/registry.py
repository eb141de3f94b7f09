"""A container registry on the bed's internet, under every name that the nodes' resolver gives it.

An image is a small Debian with $IMAGE set to its name, /opt/image/bin on its PATH, and a file in
/workspace. Its repository says the rest: `mpi` has Open MPI, `python` a Python without pip in
/opt/image, `user-ID` runs as that user, `missing` does not exist, and a pull of `endless` hangs.
"""

import base64
import functools
import hashlib
import io
import json
import os
import re
import subprocess
import tarfile
import threading
import time
from pathlib import Path

from bed import layout
from bed.standins.server import Handler, StandIn

OCI = "application/vnd.oci.image."
TYPES = {"manifests": OCI + "manifest.v1+json", "blobs": "application/octet-stream"}
# Options for containers. sky-launch's own limits are higher, and on some hosts not even root may
# raise a hard limit.
LIMITS = ["--ulimit=memlock=65536", "--ulimit=nofile=4096"]


def _digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


@functools.cache
def _system(large):
    """The lowest layer, after its digest. The large one is the quick nodes' root."""
    if large:
        command = ["tar", "-c", "--numeric-owner", "-C", os.environ["SKY_LAUNCH_BED_IMAGE"], "."]
        content = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    else:
        content = Path(os.environ["SKY_LAUNCH_BED_REAL_IMAGE"], "container.tar").read_bytes()
    return _digest(content), content


def _own_files(repository, user):
    """An entry is a text, None for a folder, or a Path for a link."""
    files = {"workspace/from-image": "image\n", "opt/image/bin": None}
    files["etc/apt/sources.list"] = layout.APT_SOURCE
    if repository == "python":
        files["opt/image/pyvenv.cfg"] = "home = /usr/bin\n"
        files["opt/image/bin/python"] = files["opt/image/bin/python3"] = Path("/usr/bin/python3")
    if user:
        files["home/app"] = None
        files["etc/passwd"] = (
            "root:x:0:0::/root:/bin/bash\n_apt:x:42:65534::/nonexistent:/bin/false\n"
            f"app:x:{user}:{user}::/home/app:/bin/bash\n"
        )
        files["etc/shadow"] = "root:*:::::::\napp:*:::::::\n"
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.uid = user if name == "home/app" else 0
            if text is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            elif isinstance(text, Path):
                entry.type, entry.linkname = tarfile.SYMTYPE, str(text)
            else:
                entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()) if entry.size else None)
    return archive.getvalue()


class _Handler(Handler):
    def exchange(self):
        status, headers, body = self.server.standin.reply(self.path, self.headers)
        if status is None:
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_GET = do_HEAD = exchange


def _error(status, code, message, **headers):
    body = json.dumps({"errors": [{"code": code, "message": message}]}).encode()
    return status, {"Content-Type": "application/json"} | headers, body


class Registry(StandIn):
    """`logins` has "USER:PASSWORD" by host name. For `cut_seconds` from the first request for a
    manifest, it cuts the connections of such requests. `pulled` lists the images that it gave."""

    handler, address, port = _Handler, layout.INTERNET_ADDRESS, 80

    def __init__(self):
        super().__init__()
        self.logins, self.cut_seconds, self.pulled = {}, 0, []
        self._first_asked, self._blobs, self._over = None, {}, threading.Event()

    def __exit__(self, *details):
        self._over.set()
        super().__exit__(*details)

    def reply(self, path, headers):
        """Returns the status, which is None to cut the connection, the headers and the body."""
        login = self.logins.get(headers["Host"])
        if (
            login
            and headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}"
        ):
            challenge = {"WWW-Authenticate": 'Basic realm="registry"'}
            return _error(401, "UNAUTHORIZED", "authentication required", **challenge)
        if not (found := re.fullmatch("/v2/(.+)/(manifests|blobs)/([^/]+)", path)):
            return 200, {"Docker-Distribution-API-Version": "registry/2.0"}, b"{}"
        repository, kind, reference = found.groups()
        if not reference.startswith("sha256:"):
            self._first_asked = self._first_asked or time.monotonic()
            if repository == "endless":
                self._over.wait()
            if time.monotonic() < self._first_asked + self.cut_seconds:
                return None, {}, b""
            if repository == "missing":
                return _error(404, "MANIFEST_UNKNOWN", "manifest unknown")
            self.pulled.append(f"{headers['Host']}/{repository}:{reference}")
            reference = self._make(self.pulled[-1], repository)
        facts = {"Content-Type": TYPES[kind], "Docker-Content-Digest": reference}
        return 200, facts, self._blobs[reference]

    def _add(self, kind, content, digest=None):
        digest = digest or _digest(content)
        self._blobs[digest] = content
        return {"mediaType": OCI + kind, "digest": digest, "size": len(content)}

    def _make(self, name, repository):
        """Returns the digest of an image's manifest."""
        user = int(repository.removeprefix("user-")) if repository.startswith("user-") else 0
        digest, system = _system(repository in ("mpi", "python"))
        layers = [
            self._add("layer.v1.tar", system, digest),
            self._add("layer.v1.tar", _own_files(repository, user)),
        ]
        variables = [f"IMAGE={name}", f"PATH=/opt/image/bin:{layout.SYSTEM_PATH}"]
        config = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
            "os": "linux",
            "config": {"Env": variables, "User": str(user), "Entrypoint": ["/bin/false"]},
            "rootfs": {"type": "layers", "diff_ids": [each["digest"] for each in layers]},
        }
        manifest = {"schemaVersion": 2, "mediaType": TYPES["manifests"], "layers": layers}
        manifest["config"] = self._add("config.v1+json", json.dumps(config).encode())
        return self._add("manifest.v1+json", json.dumps(manifest).encode())["digest"]
