"""The instance metadata service of one machine, on that machine's own loopback."""

import base64
import contextlib
import json
import secrets
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler

from bed import layout
from bed.gate import authorization
from bed.gate.cloud import LOCK
from bed.nodes import network
from bed.standins.server import key_document, timestamp

TOKEN, TOKEN_SECONDS = "X-aws-ec2-metadata-token", "X-aws-ec2-metadata-token-ttl-seconds"
LONGEST_SESSION = 21600
RENEW_BEFORE = 3600


def _network(instance):
    nic = instance.nics[0]
    interface = {
        "local-ipv4s": nic.private_ip_address,
        "interface-id": nic.id,
        "subnet-id": nic.subnet.id,
        "subnet-ipv4-cidr-block": nic.subnet.cidr_block,
        "vpc-id": nic.subnet.vpc_id,
        "security-group-ids": "\n".join(group.id for group in nic.group_set),
    }
    return {f"network/interfaces/macs/{nic.mac_address}/{k}": v for k, v in interface.items()} | {
        "mac": nic.mac_address,
        "hostname": instance.private_dns_name,
        "local-hostname": instance.private_dns_name,
        "local-ipv4": instance.private_ip,
        "public-ipv4": instance.public_ip,
        "public-hostname": instance.public_dns_name,
    }


def _identity(region, instance):
    return {
        "accountId": region.account,
        "architecture": instance.architecture,
        "availabilityZone": instance._placement.zone,
        "imageId": instance.image_id,
        "instanceId": instance.id,
        "instanceType": instance.instance_type,
        "pendingTime": f"{instance.launch_time:%Y-%m-%dT%H:%M:%SZ}",
        "privateIp": instance.private_ip,
        "region": region.name,
        "version": "2017-09-30",
    }


class Metadata:
    """Serves from when it is made until it is closed."""

    def __init__(self, region, instance, pid):
        self._region, self._instance = region, instance
        self._sessions, self._keys = {}, {}
        self._listener = network.listen_inside(pid, layout.NODE_METADATA)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with self._listener, contextlib.suppress(OSError):
            while True:
                peer = self._listener.accept()
                threading.Thread(target=self._converse, args=peer, daemon=True).start()

    def _converse(self, peer, address):
        with peer, contextlib.suppress(OSError):
            _Handler(peer, address, self)

    def answer(self, method, path, headers):
        """Returns the status and the body."""
        options = self._instance.metadata_options
        if options.http_endpoint != "enabled":
            return 403, ""
        if path == "/latest/api/token":
            return self._open_session(headers) if method == "PUT" else (405, "")
        token = headers[TOKEN]
        needs_token = token is not None or options.http_tokens == "required"
        if needs_token and self._sessions.get(token, 0) < time.monotonic():
            return 401, ""
        found = self._look_up(path.strip("/").partition("/")[2]) if method == "GET" else None
        return (404, "<title>404 - Not Found</title>") if found is None else (200, found)

    def _open_session(self, headers):
        seconds = headers.get(TOKEN_SECONDS, "")
        if not seconds.isdigit() or not 1 <= int(seconds) <= LONGEST_SESSION:
            return 400, ""
        token = secrets.token_urlsafe(42)
        self._sessions[token] = time.monotonic() + int(seconds)
        return 200, token

    def _look_up(self, path):
        """A value, the listing of a folder, or None."""
        values = {name: value for name, value in self._values().items() if value is not None}
        if path == "meta-data/public-keys" and self._instance.key_name:
            return f"0={self._instance.key_name}"
        if path in values:
            return values[path]
        below = [name.removeprefix(path + "/") for name in values if name.startswith(path + "/")]
        return "\n".join(sorted({"".join(name.partition("/")[:2]) for name in below})) or None

    def _values(self):
        region, instance = self._region, self._instance
        values = _network(instance) | self._role()
        values |= {
            "ami-id": instance.image_id,
            "ami-launch-index": str(instance.ami_launch_index),
            "instance-id": instance.id,
            "instance-life-cycle": instance.lifecycle or "on-demand",
            "instance-type": instance.instance_type,
            "placement/availability-zone": instance._placement.zone,
            "placement/availability-zone-id": region.zones.get(instance._placement.zone),
            "placement/region": region.name,
            "public-keys/0/openssh-key": region.extras[instance.id].public_key or None,
            "services/domain": "amazonaws.com" + (".cn" if region.partition == "aws-cn" else ""),
            "services/partition": region.partition,
        }
        if instance.metadata_options.instance_metadata_tags == "enabled":
            tags = region.backend.tags.get(instance.id, {})
            values |= {f"tags/instance/{key}": value for key, value in tags.items()}
        values |= region.cloud.store("metadata").get(instance.id, {})
        identity = json.dumps(_identity(region, instance), indent=2, separators=(",", " : "))
        return {f"meta-data/{name}": value for name, value in values.items()} | {
            "user-data": base64.b64decode(str(instance.user_data or "")) or None,
            "dynamic/instance-identity/document": identity,
        }

    def _role(self):
        association = self._region.backend.iam_instance_profile_associations.get(self._instance.id)
        if association is None:
            return {}
        profile, success = association.iam_instance_profile, {"Code": "Success"}
        info = {"InstanceProfileArn": profile.arn, "InstanceProfileId": profile.id}
        values = {"iam/info": json.dumps(success | info, indent=2)}
        for role in profile.roles:
            reply = {"Code": "AssumeRoleUnauthorizedAccess"}
            if key := self._key(role):
                reply = success | {"LastUpdated": timestamp(time.time()), "Type": "AWS-HMAC"}
                reply |= key_document(key)
            values[f"iam/security-credentials/{role.name}"] = json.dumps(reply, indent=2)
        return values

    def _key(self, role):
        region, name, key = self._region, self._instance.id, self._keys.get(role.id)
        if key is None or key.expires < time.time() + RENEW_BEFORE:
            arn = f"arn:{region.partition}:ec2:{region.name}:{region.account}:instance/{name}"
            context = {"ec2:SourceInstanceARN": arn}
            key = authorization.role_key(region.cloud, role.arn, name, "ec2.amazonaws.com", context)
            self._keys[role.id] = key
        return key


class _Handler(BaseHTTPRequestHandler):
    """Its `server` is the Metadata."""

    def exchange(self):
        with LOCK:
            status, body = self.server.answer(self.command, self.path, self.headers)
        body = body if isinstance(body, bytes) else body.encode()
        self.send_response_only(status)
        self.send_header("Content-Length", len(body))
        self.send_header("Connection", "close")
        if TOKEN_SECONDS in self.headers:
            self.send_header(TOKEN_SECONDS, self.headers[TOKEN_SECONDS])
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = exchange
