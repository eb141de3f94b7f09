"""The images that the bed has, and the public SSM parameters that name them."""

import hashlib
from dataclasses import dataclass

from moto.ec2.models.amis import Ami

CANONICAL, AMAZON = "099720109477", "137112412989"
DEEP_LEARNING, ECS = "898082745236", "591542846629"
AMAZON_LINUX = {"user": "ec2-user", "root_device": "/dev/xvda"}
BEFORE_TURING = {"K520", "K80", "M60", "V100"}
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}


@dataclass(frozen=True)
class Spec:
    """`driver` is None, "open" or "proprietary" (with GRID); `volumes` are more mappings."""

    name: str
    owner: str
    architecture: str = "x86_64"
    user: str = "ubuntu"
    root_device: str = "/dev/sda1"
    size: int = 8
    volume_type: str = "gp3"
    driver: str | None = None
    volumes: tuple = ()
    created: str = "2026-09-01T00:00:00.000Z"


def _ubuntu():
    releases = {"22.04": ("jammy", "gp2"), "24.04": ("noble", "gp3"), "26.04": ("resolute", "gp3")}
    for release, (codename, disk) in releases.items():
        for architecture, debian in DEBIAN_ARCHITECTURES.items():
            folder = "hvm-ssd" if disk == "gp2" else "hvm-ssd-gp3"
            name = f"ubuntu/images/{folder}/ubuntu-{codename}-{release}-{debian}-server-20260901"
            path = f"canonical/ubuntu/server/{release}/stable/current/{debian}/hvm/ebs-{disk}"
            yield f"{path}/ami-id", Spec(name, CANONICAL, architecture, volume_type=disk)


def _deep_learning():
    for system in ("Ubuntu 22.04", "Ubuntu 24.04", "Amazon Linux 2023"):
        for architecture, word in (("x86_64", ""), ("arm64", "ARM64 ")):
            name = f"Deep Learning {word}Base OSS Nvidia Driver GPU AMI ({system}) 20260901"
            base = AMAZON_LINUX if system.startswith("Amazon") else {}
            slug = "base-oss-nvidia-driver-gpu-" + system.lower().replace(" ", "-")
            spec = Spec(name, DEEP_LEARNING, architecture, size=75, driver="open", **base)
            yield f"deeplearning/ami/{architecture}/{slug}/latest/ami-id", spec


def _neuron():
    for path, title, size, base in (
        ("multi-framework/ubuntu-24.04", "AMI Neuron (Ubuntu 24.04)", 100, {}),
        ("base/ubuntu-24.04", "Base Neuron AMI (Ubuntu 24.04)", 40, {}),
        ("base/amazon-linux-2023", "Base Neuron AMI (Amazon Linux 2023)", 40, AMAZON_LINUX),
    ):
        spec = Spec(f"Deep Learning {title} 20260901", DEEP_LEARNING, size=size, **base)
        yield f"neuron/dlami/{path}/latest/image_id", spec


def _amazon_linux():
    for architecture in DEBIAN_ARCHITECTURES:
        name = f"al2023-ami-2023.12.20260901.0-kernel-6.1-{architecture}"
        path = f"ami-amazon-linux-latest/al2023-ami-kernel-default-{architecture}"
        yield path, Spec(name, AMAZON, architecture, **AMAZON_LINUX)
    for folder, word in (("", ""), ("arm64/", ""), ("gpu/", "gpu-"), ("neuron/", "neuron-")):
        architecture = "arm64" if folder == "arm64/" else "x86_64"
        name = f"al2023-ami-ecs-{word}hvm-2023.0.20260901-kernel-6.1-{architecture}"
        name += "-ebs" if folder == "gpu/" else ""
        driver = "proprietary" if folder == "gpu/" else None
        spec = Spec(name, ECS, architecture, size=30, driver=driver, **AMAZON_LINUX)
        yield f"ecs/optimized-ami/amazon-linux-2023/{folder}recommended/image_id", spec


def _windows():
    name = "Windows_Server-2022-English-Full-Base"
    yield f"ami-windows-latest/{name}", Spec(f"{name}-2026.09.01", AMAZON, size=30)


PARAMETERS = {
    f"/aws/service/{path}": spec
    for family in (_ubuntu, _deep_learning, _neuron, _amazon_linux, _windows)
    for path, spec in family()
}


class Image(Ami):
    spec: Spec

    @property
    def block_device_mappings(self):
        root = {
            "SnapshotId": self.ebs_snapshot.id,
            "VolumeSize": self.spec.size,
            "VolumeType": self.spec.volume_type,
            "DeleteOnTermination": True,
            "Encrypted": False,
        }
        return [{"DeviceName": self.root_device_name, "Ebs": root}, *self.spec.volumes]


def image_id(region, spec):
    """As on AWS, an image has another id in each region."""
    return "ami-0" + hashlib.sha256(f"{region} {spec.name}".encode()).hexdigest()[:16]


def register(backend, spec):
    public = spec.owner != backend.account_id
    image = Image(
        backend,
        image_id(backend.region_name, spec),
        name=spec.name,
        description=spec.name,
        owner_id=spec.owner,
        owner_alias="amazon" if spec.owner in (CANONICAL, AMAZON, DEEP_LEARNING, ECS) else None,
        public=public,
        creation_date=spec.created,
        architecture=spec.architecture,
        virtualization_type="hvm",
        hypervisor="xen",
        root_device_type="ebs",
        root_device_name=spec.root_device,
        region_name=backend.zones[backend.region_name][0].name,
    )
    image.spec = spec
    image.ebs_snapshot.volume.size = spec.size
    backend.amis[image.id] = image
    return image.id


def drives(spec, instance_type, gpu):
    """The open driver needs Turing or newer, and a fraction of a GPU needs the GRID driver."""
    fraction = instance_type.startswith(("g6f.", "gr6f."))
    return spec.driver != "open" or not (fraction or gpu in BEFORE_TURING)


def spec_of(backend, image_id):
    """Images that moto made count as plain Ubuntu."""
    return getattr(backend.amis.get(image_id), "spec", Spec(image_id, backend.account_id))
