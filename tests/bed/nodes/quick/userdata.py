"""Reads user data as cloud-init does, into the files that a node's first boot acts on."""

import base64
import email
import gzip
import re
import shlex
import zlib

import yaml

GZIP_MAGIC = b"\x1f\x8b"
FIRST_LINES = {
    b"#!": "text/x-shellscript",
    b"#cloud-config": "text/cloud-config",
    b"#cloud-boothook": "text/cloud-boothook",
}
# cloud-init looks at the first line of parts of these types, whatever they claim to be.
JUDGED_BY_CONTENT = {"text/plain", "text/x-not-multipart", "text/x-shellscript"}
FOLDERS = {
    "text/x-shellscript": "instance/scripts",
    "text/x-shellscript-per-boot": "scripts/per-boot",
    "text/x-shellscript-per-instance": "instance/scripts",
    "text/cloud-boothook": "instance/boothooks",
}
UNDERSTOOD = {"bootcmd", "runcmd", "write_files", "ssh_authorized_keys", "merge_how", "merge_type"}


def _parts(data, kind="text/plain", name=None):
    """Yields each part's type, file name and content."""
    if data.startswith(GZIP_MAGIC):
        data, kind = gzip.decompress(data), "text/plain"
    if kind == "text/plain" and b"mime-version:" in data[:4096].lower():
        message = email.message_from_bytes(data)
        if "MIME-Version" in message:
            for part in message.walk():
                if not part.is_multipart():
                    content = part.get_payload(decode=True)
                    yield from _parts(content, part.get_content_type(), part.get_filename())
            return
    if kind in JUDGED_BY_CONTENT:
        start = data.lstrip().lower()
        kind = next((found for line, found in FIRST_LINES.items() if start.startswith(line)), kind)
    yield kind, name, data


def _merge(config, part):
    """A later part's list replaces an earlier one's, unless the part asks to append."""
    append = "append" in str(part.get("merge_how", part.get("merge_type", "")))
    for key, value in part.items():
        config[key] = config.get(key, []) + value if append and isinstance(value, list) else value


def _script(commands):
    lines = [shlex.join(map(str, each)) if isinstance(each, list) else each for each in commands]
    return "\n".join(["#!/bin/sh", *lines, ""])


def _file_commands(entry):
    content, encoding = entry.get("content", ""), entry.get("encoding", "")
    content = content if isinstance(content, bytes) else content.encode()
    if "b64" in encoding or "base64" in encoding:
        content = base64.b64decode(content)
    if encoding.startswith("gz"):
        content = gzip.decompress(content)
    path, mode = shlex.quote(entry["path"]), entry.get("permissions", "0644")
    redirect = ">>" if entry.get("append") else ">"
    return [
        f'mkdir -p "$(dirname {path})"',
        f"echo {base64.b64encode(content).decode()} | base64 -d {redirect}{path}",
        ["chmod", f"{mode:o}" if isinstance(mode, int) else mode, entry["path"]],
        ["chown", entry.get("owner", "root:root"), entry["path"]],
    ]


def _from_config(config):
    files = {}
    if "bootcmd" in config:
        files["instance/boothooks/zz-bootcmd"] = _script(config["bootcmd"])
    if "runcmd" in config:
        files["instance/scripts/runcmd"] = _script(config["runcmd"])
    if entries := config.get("write_files"):
        commands = [command for entry in entries for command in _file_commands(entry)]
        files["instance/early/write-files"] = _script(commands)
    return files


def seed(data, public_key):
    """Returns the content of files under /var/lib/cloud. Like cloud-init, it survives bad data."""
    files, config, warnings, keys = {"instance/user-data.txt": data}, {}, [], [public_key or ""]
    try:
        for number, (kind, name, content) in enumerate(_parts(data) if data else (), 1):
            if kind == "text/cloud-config":
                _merge(config, yaml.safe_load(content) or {})
            elif kind in FOLDERS:
                name = re.sub(r"[^\w.()-]", "_", name or f"part-{number:03}")
                script = content.replace(b"\r\n", b"\n").removeprefix(b"#cloud-boothook\n")
                files[f"{FOLDERS[kind]}/{name}"] = script
            else:
                warnings.append(f"Unhandled user data of type {kind}: {content[:24]!r}")
        files |= _from_config(config)
        keys += [key + "\n" for key in config.get("ssh_authorized_keys", [])]
    except (yaml.YAMLError, zlib.error, OSError, EOFError, ValueError) as error:
        warnings.append(f"Failed to read user data: {error}")
    except (AttributeError, KeyError, TypeError) as error:
        warnings.append(f"Invalid cloud-config: {error!r}")
    warnings += [f"The test bed ignores cloud-config's {key}" for key in config.keys() - UNDERSTOOD]
    files["instance/authorized_keys"] = "".join(keys)
    files["instance/warnings"] = "".join(f"WARNING: {warning}\n" for warning in warnings)
    return files
