"""An instance's console, on which its user data prints."""

import base64

from bed import layout
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region

KEPT_BYTES = 64 << 10


@SERVICE.action("GetConsoleOutput")
def get_console_output(call):
    instance = Region.of(call).instance(call.params["InstanceId"])
    log = layout.DISKS / instance.id / "upper/var/log/cloud-init-output.log"
    printed = log.read_bytes()[-KEPT_BYTES:] if log.exists() else b""
    output = {"Output": base64.b64encode(printed).decode()} if printed else {}
    return {"InstanceId": instance.id} | output
