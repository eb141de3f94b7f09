"""Times `batch submit` of small folders against a boto3 loop that uploads the same files.

    tests/bed/enter python3 tests/bench/batch_submit.py PROGRAM [FOLDERS]

Both talk to one server on loopback, which gives canned replies after 20 ms. The loop only uploads,
and its time leaves Python's start out; `submit` also finds the stack and writes the job table. The
exit code is 1 if the target is missed.
"""

import asyncio
import multiprocessing
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import boto3

LATENCY, LEAST_RATIO, ROUNDS = 0.02, 10, 5
OUTPUTS = {"Bucket": "bucket", "Suffix": ".sh", "JobTable": "table", "Scaler": "scaler"}
TAGS = {"sky-launch:role": "batch", "sky-launch:user": "user", "sky-launch:id": "01234567"}


def members(pairs, key, value):
    each = (f"<{key}>{name}</{key}><{value}>{text}</{value}>" for name, text in pairs.items())
    return "".join(f"<member>{member}</member>" for member in each)


STACK = f"""<DescribeStacksResponse><DescribeStacksResult><Stacks><member>
<StackId>id</StackId><StackStatus>CREATE_COMPLETE</StackStatus>
<Outputs>{members(OUTPUTS, "OutputKey", "OutputValue")}</Outputs>
<Tags>{members(TAGS, "Key", "Value")}</Tags>
</member></Stacks></DescribeStacksResult></DescribeStacksResponse>""".encode()


def serve(listener, uploads):
    async def converse(reader, writer):
        while True:
            try:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
            except (asyncio.IncompleteReadError, ConnectionError):
                return writer.close()
            if b"expect: 100-continue" in head:
                writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            length = re.search(rb"content-length: *([0-9]+)", head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            await asyncio.sleep(LATENCY)
            uploads.value += head.startswith(b"put ")
            reply = (
                b"" if head.startswith(b"put ") else STACK if b"DescribeStacks" in body else b"{}"
            )
            start = b'HTTP/1.1 200 OK\r\nETag: "0"\r\nContent-Length: %d\r\n\r\n' % len(reply)
            writer.write(start + reply)

    async def forever():
        await (await asyncio.start_server(converse, sock=listener, backlog=512)).serve_forever()

    asyncio.run(forever())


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
    program, uploads = os.path.abspath(program), multiprocessing.RawValue("l")
    listener = socket.create_server(("127.0.0.1", 0))
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
    multiprocessing.Process(target=serve, args=(listener, uploads), daemon=True).start()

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
