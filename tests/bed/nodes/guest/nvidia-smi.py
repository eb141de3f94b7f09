#!/usr/bin/python3 -IS
"""Stands in for nvidia-smi: the summary, -L, -q and --query-gpu, for the instance type's GPUs."""

import argparse
import hashlib
import json
import os
import sys
import uuid

NAMES = {"T4": "Tesla T4", "V100": "Tesla V100-SXM2", "H100": "NVIDIA H100 80GB HBM3"}
COMPUTE_CAPABILITIES = {"V100": "7.0", "T4": "7.5", "T4g": "7.5", "A100": "8.0", "A10G": "8.6"}
COMPUTE_CAPABILITIES |= {"L4": "8.9", "L40S": "8.9", "H100": "9.0", "H200": "9.0", "B200": "10.0"}
SWITCHED = {"H100", "H200", "B200"}
UNITS = {"memory": "MiB", "utilization": "%"}


def describe(hardware, index):
    seed = hashlib.sha256(f"{hardware['instance']} {index}".encode()).digest()
    name = NAMES.get(hardware["name"], f"NVIDIA {hardware['name']}")
    return {
        "index": index,
        "count": hardware["count"],
        "name": name,
        "gpu_name": name,
        "uuid": f"GPU-{uuid.UUID(bytes=seed[:16])}",
        "driver_version": hardware["driver"],
        "compute_cap": COMPUTE_CAPABILITIES.get(hardware["name"], "[N/A]"),
        "memory.total": hardware["memory"],
        "memory.free": hardware["memory"],
        "memory.used": 0,
        "utilization.gpu": 0,
        "utilization.memory": 0,
    }


def query(gpus, fields, form):
    for field in fields:
        if field not in gpus[0]:
            print(f'Field "{field}" is not a valid field to query.')
            sys.exit(2)
    units = {field: UNITS.get(field.split(".")[0]) for field in fields}
    if "noheader" not in form:
        print(", ".join(f"{field} [{units[field]}]" if units[field] else field for field in fields))
    shown = {field: f" {unit}" for field, unit in units.items() if unit and "nounits" not in form}
    for gpu in gpus:
        print(", ".join(f"{gpu[field]}{shown.get(field, '')}" for field in fields))


def summarize(hardware, gpus):
    driver, rule = hardware["driver"], "+" + "-" * 89 + "+"
    kernel, user = ("KMD", "CUDA UMD") if int(driver.split(".")[0]) >= 610 else ("Driver", "CUDA")
    title = (
        f"NVIDIA-SMI {driver:22} {kernel} Version: {driver:14} {user} Version: {hardware['cuda']}"
    )
    rows = [f"{g['index']:3}  {g['name']:40} 0MiB / {g['memory.total']}MiB" for g in gpus]
    print(rule, f"| {title:87} |", rule, *(f"| {row:87} |" for row in rows), rule, sep="\n")


def detail(hardware, gpus):
    """On a real node, GPUs behind an NVSwitch wait for the fabric manager."""
    waits = os.path.exists("/run/systemd/system") and not os.path.exists("/run/fabric-is-ready")
    state = ("In Progress" if waits else "Completed") if hardware["name"] in SWITCHED else "N/A"
    for gpu in gpus:
        print(f"GPU {gpu['index']}", "    Fabric", f"        {'State':34}: {state}", sep="\n")


def main():
    parser = argparse.ArgumentParser(prog="nvidia-smi")
    parser.add_argument("-L", "--list-gpus", action="store_true")
    parser.add_argument("-q", "--query", action="store_true")
    parser.add_argument("-i", "--id")
    parser.add_argument("--query-gpu")
    parser.add_argument("--format", default="")
    options = parser.parse_args()
    with open("/usr/lib/bed/gpus.json") as file:
        hardware = json.load(file)
    if not hardware["count"]:
        print("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")
        sys.exit(9)
    gpus = [describe(hardware, index) for index in range(hardware["count"])]
    gpus = [gpu for gpu in gpus if not options.id or str(gpu["index"]) in options.id.split(",")]
    if not gpus:
        print("No devices were found")
        sys.exit(6)
    if options.list_gpus:
        for gpu in gpus:
            print(f"GPU {gpu['index']}: {gpu['name']} (UUID: {gpu['uuid']})")
    elif options.query:
        detail(hardware, gpus)
    elif options.query_gpu:
        if "csv" not in options.format:
            parser.error("--query-gpu needs --format=csv")
        query(gpus, options.query_gpu.split(","), options.format)
    else:
        summarize(hardware, gpus)


if __name__ == "__main__":
    main()
