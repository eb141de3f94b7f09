"""Fetches the worker and its options from the stack that the argument names, and becomes it."""

import base64
import gzip
import json
import os
import sys
from pathlib import Path

import boto3

home = Path(__file__).parent
reply = boto3.client("cloudformation").describe_stack_resource(
    StackName=sys.argv[1], LogicalResourceId="LaunchTemplate"
)
worker = json.loads(reply["StackResourceDetail"]["Metadata"])["Worker"]
for name, packed in worker.pop("files").items():
    (home / name).write_bytes(gzip.decompress(base64.b64decode(packed)))
options = json.loads(base64.b64decode(worker.pop("options"))) | worker
os.environ["SKY_LAUNCH_OPTIONS"] = json.dumps(options)
os.execv(sys.executable, [sys.executable, "-Esu", "-Xutf8", str(home / "batch_worker.py")])
