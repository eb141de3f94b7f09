"""The fixture `aws`: sky-launch with aws-ec2 alone and no session, so that no node need boot."""

import hashlib
import json
import os
from pathlib import Path

import pytest

import hurry
from launcher import SOURCE, Launcher
from scripted import build_module

CONF = """\
config     requisite  config-matcher
select     required   aws-ec2
provision  provider   aws-ec2
ports      provider   aws-ec2
"""


class AwsLauncher(Launcher):
    def __init__(self, bed, *arguments):
        super().__init__(*arguments)
        self._bed, self._settings = bed, {}
        self.use_conf(CONF)

    def settings(self, **keys):
        """Adds keys under `aws:`."""
        self._settings |= keys
        self.write(".sky.yaml", json.dumps({"aws": self._settings}, indent=1))

    def left(self):
        """The role, or else the kind, of everything in the account that was not there at first."""
        things = self._bed.inventory().values()
        return sorted(each["tags"].get("sky-launch:role", each["kind"]) for each in things)

    def writes(self):
        actions = [line.action for line in self._bed.requests() if line.action]
        return [action for action in actions if not action.startswith(("Describe", "Get"))]


@pytest.fixture
def aws(bed, build_dir, tmp_path, monkeypatch):
    return AwsLauncher(bed, build_dir / "prefix", tmp_path, monkeypatch)


@pytest.fixture(scope="session")
def hurry_library(tmp_path_factory):
    return hurry.build(tmp_path_factory.mktemp("hurry"))


@pytest.fixture
def clock(hurry_library, tmp_path):
    """A command that has its `env` does not wait out pauses and deadlines."""
    return hurry.Clock(hurry_library, tmp_path / "clock")


@pytest.fixture
def boto3_source(nodes, downloads):
    """A value for aws.boto3_source: a mirror that nodes with a way out can reach."""
    return downloads(os.environ["SKY_LAUNCH_SUPPLY_BOTO3"]).url


@pytest.fixture
def rclone_source(fuse, downloads):
    """A value for the settings under `storage`: a mirror of rclone, and the sum of its build."""
    folder = Path(os.environ["SKY_LAUNCH_SUPPLY_RCLONE"])
    [archive] = folder.glob("*.zip")
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"rclone_url": downloads(folder).url, "rclone_sha256": digest}


@pytest.fixture
def s3(bed):
    """A client, with the bucket `data` in another region than the machines."""
    client = bed.client("s3", "eu-west-1")
    where = {"LocationConstraint": "eu-west-1"}
    client.create_bucket(Bucket="data", CreateBucketConfiguration=where)
    return client


@pytest.fixture
def cloud(sky, rclone_source):
    """A launcher whose nodes can get rclone."""
    sky.write(".sky.yaml", json.dumps({"storage": rclone_source}))
    return sky


@pytest.fixture
def own_rclone(monkeypatch):
    monkeypatch.setenv("PATH", os.environ["SKY_LAUNCH_SUPPLY_RCLONE"] + "/bin", prepend=os.pathsep)


@pytest.fixture(scope="session")
def replacer(build_dir, tmp_path_factory):
    """A conf line that adds the verb `replace CLUSTER`, which does what a managed job would."""
    target = tmp_path_factory.mktemp("modules") / "replacer.so"
    module = build_module(build_dir / "prefix", SOURCE / "tests/e2e/aws/replacer.c", target)
    return f"verbs optional {module}\n"
