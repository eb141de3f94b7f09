"""Prints the catalog that ships, from moto's record of EC2 and a table of list prices."""

import gzip
import json
import re
import sys
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path
from typing import Any

Description = dict[str, Any]

HEADING = """\
# Made by `make catalog`: do not edit. Instance types and their zones are AWS's, as recorded by
# moto {version} (Apache-2.0), and regions are botocore's. list-prices.txt credits the prices.
# Fields are separated by tabs:
#   prices  region, date
#   region  name, zone ids (none if they were not recorded)
#   type    name, architecture, vCPUs, MiB, GB of local disk, NVMe, spot, EFA, price, accelerator,
#           its maker, count and MiB, and for each region with zones their mask in two hex digits\
"""
PARTITIONS = ("aws", "aws-cn", "aws-us-gov", "aws-eusc")
ZONES_IN_MASK = 8
# SkyPilot's names, where they are not AWS's. listing-types.c has them too.
RENAMED = {"p3dn": "V100-32GB", "p4de": "A100-80GB", "g7e": "RTXPRO6000"}
# Where a type lists its accelerators. Inferentia is under two of these; the first counts.
DEVICE_LISTS = (
    ("GpuInfo", "Gpus"),
    ("NeuronInfo", "NeuronDevices"),
    ("InferenceAcceleratorInfo", "Accelerators"),
    ("FpgaInfo", "Fpgas"),
    ("MediaAcceleratorInfo", "Accelerators"),
)


@dataclass
class Region:
    name: str
    zones: list[str]
    offered: dict[str, set[str]]

    def mask(self, instance_type: str) -> str:
        zones = self.offered.get(instance_type, set())
        return f"{sum(1 << self.zones.index(zone) for zone in zones):02x}"


def recorded(package: str, path: str) -> Any:
    """A JSON file that a package ships, compressed or not; None if there is none."""
    plain = resources.files(package).joinpath(path)
    packed = resources.files(package).joinpath(path + ".gz")
    if packed.is_file():
        return json.loads(gzip.decompress(packed.read_bytes()))
    return json.loads(plain.read_bytes()) if plain.is_file() else None


def read_region(name: str) -> Region:
    path = f"ec2/resources/instance_type_offerings/availability-zone-id/{name}.json"
    offered: dict[str, set[str]] = {}
    for offering in recorded("moto", path) or []:
        offered.setdefault(offering["InstanceType"], set()).add(offering["Location"])
    zones = sorted(set().union(*offered.values()))
    if len(zones) > ZONES_IN_MASK:
        sys.exit(f"{name} has more zones than a mask holds")
    return Region(name, zones, offered)


def read_regions() -> list[Region]:
    partitions = recorded("botocore", "data/endpoints.json")["partitions"]
    names = [n for each in partitions if each["partition"] in PARTITIONS for n in each["regions"]]
    return [read_region(name) for name in sorted(names)]


def read_prices(path: Path) -> dict[str, str]:
    lines = [line.split() for line in path.read_text().splitlines()]
    return {words[0]: words[1] for words in lines if words and words[0] != "#"}


def price_of(name: str, prices: dict[str, str]) -> str:
    family, size = name.split(".")
    multiple = re.fullmatch(r"large|(\d*)xlarge", size)
    if name in prices or f"{family}.*" not in prices or not multiple:
        return prices.get(name, "")
    xlarges = 0.5 if size == "large" else int(multiple[1] or 1)
    return f"{float(prices[f'{family}.*']) * xlarges:.7g}"


def accelerator_of(description: Description) -> list[str]:
    for section, member in DEVICE_LISTS:
        if section not in description:
            continue
        device = description[section][member][0]
        name = RENAMED.get(description["InstanceType"].split(".")[0], device["Name"])
        # A slice of a GPU has a count of 0, and only its share of the card's memory.
        share = device.get("GpuPartitionSize", 1)
        memory = round(device["MemoryInfo"]["SizeInMiB"] / share)
        maker = device.get("Manufacturer", "AWS").lower()
        return [name, maker, f"{device['Count'] or share:g}", str(memory)]
    return ["", "", "", ""]


def type_fields(description: Description, prices: dict[str, str]) -> list[str]:
    storage = description.get("InstanceStorageInfo", {})
    return [
        description["InstanceType"],
        description["ProcessorInfo"]["SupportedArchitectures"][-1],
        str(description["VCpuInfo"]["DefaultVCpus"]),
        str(description["MemoryInfo"]["SizeInMiB"]),
        str(storage.get("TotalSizeInGB", "")),
        "nvme" if storage.get("NvmeSupport", "unsupported") != "unsupported" else "",
        "spot" if "spot" in description["SupportedUsageClasses"] else "",
        "efa" if description["NetworkInfo"]["EfaSupported"] else "",
        price_of(description["InstanceType"], prices),
        *accelerator_of(description),
    ]


def main(price_table: str) -> None:
    prices = read_prices(Path(price_table))
    regions = read_regions()
    types: dict[str, Description] = recorded("moto", "ec2/resources/instance_types.json")
    if unknown := [name for name in prices if re.search(r"\.\w", name) and name not in types]:
        sys.exit(f"{price_table} prices unknown types: {', '.join(unknown)}")

    print(HEADING.format(version=metadata.version("moto")))
    print("prices", prices["region"], prices["date"], sep="\t")
    for region in regions:
        print("region", region.name, *region.zones, sep="\t")
    for name, description in sorted(types.items()):
        # Macs run only on dedicated hosts, and not Linux.
        if not name.startswith("mac"):
            masks = "".join(region.mask(name) for region in regions if region.zones)
            print("type", *type_fields(description, prices), masks, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
