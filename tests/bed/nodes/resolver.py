"""The VPC's resolver for one machine. It is on the machine's own loopback, where the C library
looks when resolv.conf names no server. It knows the addresses in Route 53's private zones, and
leads the names of container registries to the bed's internet."""

import contextlib
import re
import socket
import struct
import threading

from bed import layout
from bed.gate.cloud import LOCK
from bed.nodes import network

HEADER = struct.Struct("!6H")
ANSWER = struct.Struct("!HHHIH4s")
TYPE_A, CLASS_IN, THE_QUESTIONS_NAME = 1, 1, 0xC00C
REPLY, NO_SUCH_NAME, REFUSED = 0x8180, 3, 5
REGISTRIES = re.compile(r"(registry\.test|private\.test|\d+\.dkr\.ecr\.[\w-]+\.amazonaws\.com)\.")


def _question(packet):
    """Its name, its type, and where it ends."""
    name, at = "", HEADER.size
    while size := packet[at]:
        name += packet[at + 1 : at + 1 + size].decode().lower() + "."
        at += 1 + size
    return name, int.from_bytes(packet[at + 1 : at + 3], "big"), at + 5


class Resolver:
    """Serves from when it is made until it is closed."""

    def __init__(self, region, instance, pid):
        self._cloud, self._vpc = region.cloud, instance.nics[0].subnet.vpc_id
        self._socket = network.bind_inside(pid, ("127.0.0.1", 53), socket.SOCK_DGRAM)
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self):
        with contextlib.suppress(OSError):  # it fails for want of a peer, yet wakes the thread
            self._socket.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        with self._socket, contextlib.suppress(OSError):
            while (received := self._socket.recvfrom(4096))[1]:
                self._socket.sendto(self._reply(received[0]), received[1])

    def _look_up(self, name):
        """Gives the code, and the name's record if it has one."""
        if REGISTRIES.fullmatch(name):
            return 0, {"TTL": 60, "ResourceRecords": [{"Value": layout.INTERNET_ADDRESS}]}
        with LOCK:
            zones = [
                zone
                for zone in self._cloud.store("zones").values()
                if f".{name}".endswith(f".{zone.name}")
                and any(vpc["VPCId"] == self._vpc for vpc in zone.vpcs)
            ]
            if not zones:
                return REFUSED, None
            record = max(zones, key=lambda zone: len(zone.name)).records.get((name, "A"))
        return (0 if record else NO_SUCH_NAME), record

    def _reply(self, packet):
        name, kind, end = _question(packet)
        code, record = self._look_up(name)
        values = record["ResourceRecords"] if record and kind == TYPE_A else []
        addresses = [socket.inet_aton(each["Value"]) for each in values]
        header = HEADER.pack(HEADER.unpack_from(packet)[0], REPLY | code, 1, len(addresses), 0, 0)
        answers = (
            ANSWER.pack(THE_QUESTIONS_NAME, TYPE_A, CLASS_IN, record["TTL"], len(each), each)
            for each in addresses
        )
        return header + packet[HEADER.size : end] + b"".join(answers)
