"""The volumes of a launch: the image's mappings, overlaid by the request's."""

from bed.gate.errors import AwsError

MAXIMUM_GIB = {"standard": 1024, "gp3": 65536, "io2": 65536}
USUAL_MAXIMUM_GIB = 16384
GP3_IOPS, GP3_THROUGHPUT = range(3000, 80001), range(125, 2001)
IOPS_PER_GIB = {"gp3": 500, "io1": 50, "io2": 1000}


def _check_performance(ebs):
    kind, iops, throughput = ebs["VolumeType"], ebs.get("Iops"), ebs.get("Throughput")
    if (iops is not None and kind not in IOPS_PER_GIB) or (
        throughput is not None and kind != "gp3"
    ):
        message = f"The parameters iops and throughput are not supported for {kind} volumes."
        raise AwsError("InvalidParameterCombination", message)
    if iops is None and kind in ("io1", "io2"):
        message = f"The parameter iops must be specified for {kind} volumes."
        raise AwsError("InvalidParameterCombination", message)
    if iops is not None and iops > max(
        IOPS_PER_GIB[kind] * ebs["VolumeSize"], 3000 * (kind == "gp3")
    ):
        message = f"Iops to volume size ratio is too high; maximum is {IOPS_PER_GIB[kind]}"
        raise AwsError("InvalidParameterValue", message)
    if kind == "gp3":
        iops, throughput = ebs.setdefault("Iops", 3000), ebs.setdefault("Throughput", 125)
        if iops not in GP3_IOPS or throughput not in GP3_THROUGHPUT or throughput * 4 > iops:
            message = f"gp3 cannot give {iops} iops with a throughput of {throughput} MiB/s"
            raise AwsError("InvalidParameterValue", message)


def _check(region, ebs):
    if key := ebs.get("SnapshotId"):
        if key not in region.backend.snapshots:
            raise AwsError("InvalidSnapshot.NotFound", f"The snapshot '{key}' does not exist.")
        least = region.backend.snapshots[key].volume.size
        if ebs.setdefault("VolumeSize", least) < least:
            raise AwsError(
                "InvalidBlockDeviceMapping",
                f"Volume of size {ebs['VolumeSize']}GB is smaller than snapshot '{key}', "
                f"expect size >= {least}GB",
            )
    if "VolumeSize" not in ebs:
        raise AwsError("MissingParameter", "The request must contain size or snapshotId")
    if not 1 <= ebs["VolumeSize"] <= MAXIMUM_GIB.get(ebs["VolumeType"], USUAL_MAXIMUM_GIB):
        message = f"A {ebs['VolumeType']} volume cannot have {ebs['VolumeSize']} GiB"
        raise AwsError("InvalidParameterValue", message)
    if "KmsKeyId" in ebs and not ebs.get("Encrypted"):
        message = "The parameter KmsKeyId requires the parameter Encrypted to be set."
        raise AwsError("InvalidParameterDependency", message)
    _check_performance(ebs)


def plan(region, image, mappings):
    """Returns each device's name and Ebs settings."""
    names = [mapping.get("DeviceName") for mapping in mappings]
    if None in names or len(set(names)) < len(names):
        raise AwsError("InvalidBlockDeviceMapping", "Each mapping needs a device name of its own")
    devices = {}
    for mapping in image.block_device_mappings + mappings:
        name = mapping["DeviceName"]
        if "NoDevice" in mapping or "VirtualName" in mapping:
            devices.pop(name, None)
        elif "Ebs" in mapping:
            defaults = {"VolumeType": "gp2", "DeleteOnTermination": True}
            devices[name] = devices.get(name, defaults) | mapping["Ebs"]
        else:
            raise AwsError("MissingParameter", "The request must contain the parameter ebs")
    if image.root_device_name not in devices:
        raise AwsError("InvalidBlockDeviceMapping", "The root device cannot be left out")
    for ebs in devices.values():
        _check(region, ebs)
    return list(devices.items())


def create(region, instance, launch):
    for device, ebs in launch.disks:
        encrypted = ebs.get("Encrypted") or region.backend.ebs_encryption_by_default
        if encrypted:
            key = ebs.get("KmsKeyId") or region.backend.default_kms_key_id
            region.extras[instance.id].disk_keys.add(key)
        volume = region.backend.create_volume(
            ebs["VolumeSize"],
            launch.zone,
            snapshot_id=ebs.get("SnapshotId"),
            encrypted=encrypted,
            kms_key_id=ebs.get("KmsKeyId"),
            volume_type=ebs["VolumeType"],
            iops=ebs.get("Iops"),
            throughput=ebs.get("Throughput"),
        )
        region.backend.attach_volume(volume.id, instance.id, device, ebs["DeleteOnTermination"])
        region.tag(volume.id, launch.params, "volume")
