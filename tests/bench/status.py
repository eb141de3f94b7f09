"""Times `status` of many clusters, and `status --refresh` over many regions.

    tests/bed/enter python3 tests/bench/status.py PROGRAM [ROUNDS]

The records are copies of one that a launch in the test bed wrote. The refresh asks a server that
takes 100 ms for each canned reply. The exit code is 1 if a target is missed.
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DELAY = 0.1
REGIONS = [
    *(f"us-{side}-{number}" for side in ("east", "west") for number in (1, 2)),
    *(f"{area}-{number}" for area in ("eu-west", "ap-northeast") for number in (1, 2, 3)),
    *(f"{area}-1" for area in ("ca-central", "sa-east", "eu-central", "eu-north", "ap-south")),
    *(f"ap-southeast-{number}" for number in (1, 2)),
]


def canned_server(cluster):
    [node] = cluster["nodes"]
    identity = (
        "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>{account}</Account>"
        "<Arn>{arn}</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>"
    ).format(**cluster["identity"])
    instances = (
        "<DescribeInstancesResponse><reservationSet><item><instancesSet><item>"
        "<instanceId>{id}</instanceId><instanceState><name>running</name></instanceState>"
        "<privateIpAddress>{private_ip}</privateIpAddress><ipAddress>{public_ip}</ipAddress>"
        "</item></instancesSet></item></reservationSet></DescribeInstancesResponse>"
    ).format(**node)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            reply = (identity if b"GetCallerIdentity" in body else instances).encode()
            server.asked.add(re.search(r"/\d{8}/([^/]+)/", self.headers["Authorization"])[1])
            time.sleep(DELAY)
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    server = Server(("127.0.0.1", 0), Handler)
    server.asked = set()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def state_of(folder, record, regions):
    (folder / "clusters").mkdir(parents=True)
    for number, region in enumerate(regions):
        record["cluster"]["name"] = f"c{number}"
        record["cluster"]["offer"]["region"] = region
        (folder / f"clusters/c{number}.json").write_text(json.dumps(record, indent=2))
    return folder


def run(state, *words, **variables):
    environment = os.environ | {"SKY_LAUNCH_STATE_DIR": str(state)} | variables
    start = time.perf_counter()
    subprocess.run([sys.argv[1], *words], env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(states, *words, **variables):
    seconds = {state: [] for state in states}
    for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 15):
        for state in random.sample(states, len(states)):
            seconds[state].append(run(state, *words, **variables))
    return [1000 * statistics.median(seconds[state]) for state in states]


def main(scratch):
    conf = scratch / "conf"
    conf.write_text("select required aws-ec2\nprovision provider aws-ec2\n")
    os.environ["SKY_LAUNCH_CONF"] = str(conf)
    run(scratch, "launch", "-y", "-c", "model", "--region", REGIONS[0])
    record = json.loads((scratch / "clusters/model.json").read_text())
    run(scratch, "down", "-y", "model")

    sizes = [state_of(scratch / str(n), record, REGIONS[:1] * n) for n in (1000, 4000)]
    some, many = compare(sizes, "status")
    print(f"status: 1,000 clusters {some:.0f} ms (under 100); 4,000 {many / some:.2f}x (under 5)")
    before = sum(os.times()[2:4])
    for _ in range(10):
        run(sizes[0], "status")
    print(f"status: 1,000 clusters take {100 * (sum(os.times()[2:4]) - before):.0f} ms of CPU")

    server = canned_server(record["cluster"])
    spreads = [state_of(scratch / f"in{n}", record, REGIONS[:n]) for n in (1, len(REGIONS))]
    url = f"http://127.0.0.1:{server.server_port}"
    one, every = compare(spreads, "status", "-r", AWS_ENDPOINT_URL=url)
    assert server.asked == set(REGIONS), server.asked
    print(f"refresh: 1 region {one:.0f} ms; {len(REGIONS)} regions {every / one:.2f}x (up to 1.5)")
    return some < 100 and many < 5 * some and every <= 1.5 * one


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary)))
