"""EFS: moto's file systems and mount targets. A file system's data is a folder in the portal."""

import uuid

from moto.efs.models import efs_backends

from bed import layout
from bed.cfn.resource import Resource, resource_type
from bed.gate import backend
from bed.gate.service import Service

SERVICE = Service("efs")


def _door(address):
    """What the nodes' mount.nfs4 looks for."""
    return layout.PORTAL / f"efs-{address}"


@SERVICE.action("CreateMountTarget")
def create_mount_target(call):
    target = call.moto()
    (layout.PORTAL / target["FileSystemId"]).mkdir(exist_ok=True)
    _door(target["IpAddress"]).unlink(missing_ok=True)
    _door(target["IpAddress"]).symlink_to(target["FileSystemId"])
    return target


@SERVICE.action("DeleteMountTarget")
def delete_mount_target(call):
    targets = efs_backends[call.key.account][call.region].mount_targets_by_id
    target = targets.get(call.params["MountTargetId"])
    result = call.moto()
    _door(target.ip_address).unlink(missing_ok=True)
    return result


@SERVICE.inventory
def inventory(cloud):
    return {
        key: {
            "kind": "file-system",
            "region": region,
            "account": account,
            "tags": {tag["Key"]: tag["Value"] for tag in efs.list_tags_for_resource(key)},
        }
        for account, region, efs in backend.existing(efs_backends)
        for key in efs.file_systems_by_id
    }


@resource_type("AWS::EFS::FileSystem")
class FileSystem(Resource):
    service = "efs"

    def create(self):
        made = self.call(
            "CreateFileSystem",
            CreationToken=str(uuid.uuid4()),
            Tags=self.tag_list("FileSystemTags"),
            **self.fit("CreateFileSystem"),
        )
        self.id = made["FileSystemId"]
        self.attributes = {"FileSystemId": self.id, "Arn": made["FileSystemArn"]}

    def delete(self):
        self.call("DeleteFileSystem", FileSystemId=self.id)


@resource_type("AWS::EFS::MountTarget")
class MountTarget(Resource):
    service = "efs"

    def create(self):
        made = self.call("CreateMountTarget", **self.fit("CreateMountTarget"))
        self.id = made["MountTargetId"]
        self.attributes = {"Id": self.id, "IpAddress": made["IpAddress"]}

    def delete(self):
        self.call("DeleteMountTarget", MountTargetId=self.id)
