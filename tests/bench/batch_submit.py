"""Times `batch submit` of small folders against a boto3 loop that uploads the same files.

    tests/bed/enter python3 tests/bench/batch_submit.py PROGRAM [FOLDERS]

Both talk to one server on loopback, which gives canned replies after 20 ms. The loop only uploads,
and its time leaves Python's start out; `submit` also finds the stack and writes the job table. The
exit code is 1 if the target is missed.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import boto3
from canned import Canned

LEAST_RATIO, ROUNDS = 10, 5
OUTPUTS = {"Bucket": "bucket", "Suffix": ".sh", "JobTable": "table", "Scaler": "scaler"}
TAGS = {"sky-launch:role": "batch", "sky-launch:user": "user", "sky-launch:id": "01234567"}


def members(pairs, key, value):
    each = (f"<{key}>{name}</{key}><{value}>{text}</{value}>" for name, text in pairs.items())
    return "".join(f"<member>{member}</member>" for member in each)


STACK = f"""<DescribeStacksResponse><DescribeStacksResult><Stacks><member>
<StackId>id</StackId><StackName>queue</StackName><StackStatus>CREATE_COMPLETE</StackStatus>
<Outputs>{members(OUTPUTS, "OutputKey", "OutputValue")}</Outputs>
<Tags>{members(TAGS, "Key", "Value")}</Tags>
</member></Stacks></DescribeStacksResult></DescribeStacksResponse>""".encode()


def make_folders(count):
    for number in range(count):
        folder = Path(f"job-{number}")
        folder.mkdir()
        (folder / "input").write_bytes(os.urandom(1024))
        (folder / "run.sh").write_text("sha256sum input > result\n")
        yield folder


def loop(s3, folders):
    for folder in folders:
        for path in (folder / "input", folder / "run.sh"):
            s3.put_object(Bucket="bucket", Key=str(path), Body=path.read_bytes())


def main(program, count="1000"):
    program = os.path.abspath(program)
    uploads = Canned(lambda body: STACK if b"DescribeStacks" in body else b"{}").puts

    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        folders, s3 = list(make_folders(int(count))), boto3.client("s3")

        def timed(work):
            uploads.value, start = 0, time.perf_counter()
            work()
            if uploads.value != 2 * len(folders):
                sys.exit(f"{uploads.value} files arrived, of {2 * len(folders)}")
            return time.perf_counter() - start

        def submit():
            words = [program, "batch", "submit", "queue", *folders]
            subprocess.run(words, check=True, stderr=subprocess.DEVNULL)

        ours = statistics.median(timed(submit) for _ in range(ROUNDS))
        theirs = timed(lambda: loop(s3, folders))
    print("| Folders | boto3 loop, s | `batch submit`, s | Times as fast |\n|---|---|---|---|")
    print(f"| {count} | {theirs:.1f} | {ours:.2f} | {theirs / ours:.0f} |")
    if theirs / ours < LEAST_RATIO:
        sys.exit("The target is missed.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
