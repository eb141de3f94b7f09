"""Times the upload of a bucket's source against boto3's transfer manager, and takes its memory.

    tests/bed/enter python3 tests/bench/storage.py BUILD/tests/e2e/aws/s3-probe

Both talk to one server on loopback, which drops what it is sent and answers after 20 ms. boto3 has
its default of 10 threads, as the AWS CLI does, and its time leaves Python's start out. The exit
code is 1 if memory grows with the size of a file.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import boto3
from boto3.s3.transfer import TransferConfig, create_transfer_manager
from canned import Canned

ROUNDS, MIB = 3, 1 << 20
CASES = {"2,000 files of 4 KiB": (2000, 4096), "256 MiB": (1, 256 * MIB), "2 GiB": (1, 2048 * MIB)}
MOST_GROWTH = 1.25
DOCUMENT = b'<Result><UploadId>1</UploadId><ETag>"0"</ETag></Result>'


def ours(probe, paths):
    """Returns the peak of its memory, in MiB. A child of this large process would inherit ours."""
    given = json.dumps([{"path": str(path), "key": path.name} for path in paths]).encode()
    words, peak = [probe, "upload", "bucket", "us-east-1"], 0
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        child.stdin.write(given)
        child.stdin.close()
        while child.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
                peak = int(found[1]) / 1024
            time.sleep(0.01)
    return peak


def theirs(s3, paths):
    with create_transfer_manager(s3, TransferConfig()) as manager:
        for upload in [manager.upload(str(path), "bucket", path.name) for path in paths]:
            upload.result()


def measure(probe, received, count, size):
    def timed(work, *arguments):
        received.value, start = 0, time.perf_counter()
        result = work(*arguments)
        if received.value != count * size:
            sys.exit(f"{received.value} bytes arrived, of {count * size}")
        return time.perf_counter() - start, result

    with tempfile.TemporaryDirectory() as scratch:
        paths, s3 = [Path(scratch, str(number)) for number in range(count)], boto3.client("s3")
        for path in paths:
            path.touch()
            os.truncate(path, size)
        rounds = [(*timed(ours, probe, paths), timed(theirs, s3, paths)[0]) for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main(probe):
    received = Canned(lambda _: DOCUMENT).put_bytes

    print(
        "| Source | boto3, s | sky-launch, s | Times as fast | Memory, MiB |\n|---|---|---|---|---|"
    )
    peaks = []
    for name, case in CASES.items():
        seconds, peak, boto = measure(probe, received, *case)
        print(f"| {name} | {boto:.2f} | {seconds:.2f} | {boto / seconds:.1f} | {peak:.0f} |")
        peaks.append(peak)
    if peaks[-1] > peaks[-2] * MOST_GROWTH:
        sys.exit("Memory grows with the file.")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
