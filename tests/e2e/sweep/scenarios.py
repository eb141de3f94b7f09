"""The commands that the sweep strikes, each with what comes before it and what deletes it all."""

import json
from contextlib import nullcontext
from dataclasses import dataclass, field

from bed.selftest.helpers import UBUNTU
from slurm_lab import Lab, queue

CONF = """\
config     requisite  config-matcher
select     required   {0}
admit      requisite  config-matcher
provision  provider   {0}
ports      provider   {0}
"""
REGION = "us-east-1"
T4 = {"instance_type": "g4dn.xlarge", "region": REGION}


@dataclass
class Scenario:
    module: str
    command: str
    delete: str
    before: tuple = ()
    files: dict = field(default_factory=dict)
    more_conf: str = ""
    machines: int = 2  # the most that may exist at any time
    surroundings: object = lambda sky, bed: nullcontext()


def cluster(module, flags="", **rest):
    bare = f"launch -y -c dev --infra aws/{REGION} --num-nodes 2 {flags or '-t g4dn.xlarge'}"
    launch, down, stop = f"{bare} --ports 8080", "down -y dev", "stop -y dev"
    commands = {
        "launch": (launch,),
        "ports-open": (bare, "ports open dev 9000"),
        "ports-close": (launch, "ports close dev 8080"),
        "stop": (launch, stop),
        "start": (launch, stop, "start -y dev"),
        "down": (launch, down),
    }
    return {
        verb: Scenario(module, command, down, tuple(before), **rest)
        for verb, (*before, command) in commands.items()
    }


def lifetime(module, create, delete, document=None, **rest):
    files = {"it.yaml": json.dumps(document, indent=1)} if document else {}
    return {
        "create": Scenario(module, create, delete, files=files, **rest),
        "delete": Scenario(module, delete, delete, (create,), files=files, **rest),
    }


def stack(document, flags="", **rest):
    create = "stack create -y it.yaml --name lab"
    return lifetime("aws-cfn", create, f"stack delete -y lab {flags}", document, **rest)


def with_bucket(_sky, bed):
    bed.client("s3").create_bucket(Bucket="inputs")
    return nullcontext()


def with_head(sky, bed):
    conf = sky.use_conf(CONF.format("aws-cfn")).read_text()
    lab = Lab(sky, bed)
    sky.use_conf(conf)
    return lab.head_played()


# A placement group, an Elastic IP and a role of its own come and go with this cluster.
FABRIC = cluster(
    "aws-ec2",
    "-t p4d.24xlarge --network-tier best task.yaml",
    files={"task.yaml": "file_mounts: {/data: 's3://inputs'}"},
    more_conf="session requisite aws-s3\n",
    surroundings=with_bucket,
)
ECS = {
    "cluster": "inference",
    "namespace": "local",
    "providers": [{"name": "gpu", "resources": T4, "min": 1, "max": 1}],
}
# It is large enough to go through S3.
TEMPLATE = {
    "Metadata": {"Padding": "x" * 52000},
    "Resources": {
        "Results": {"Type": "AWS::S3::Bucket", "DeletionPolicy": "Retain"},
        "Node": {
            "Type": "AWS::EC2::Instance",
            "Properties": {"ImageId": f"resolve:ssm:{UBUNTU}", "InstanceType": "m5.large"},
        },
    },
}
FAMILIES = {
    **{module: cluster(module) for module in ("aws-ec2", "aws-asg", "aws-cfn")},
    "fabric": {verb: FABRIC[verb] for verb in ("launch", "down")},
    "pool": lifetime(
        "aws-asg",
        f"pool create -y render -t g4dn.xlarge --infra aws/{REGION} --size 2 --ports 8080",
        "pool delete -y render",
    ),
    "ecs": lifetime("aws-asg", "ecs apply -y it.yaml", "ecs delete -y it.yaml", ECS, machines=1),
    "batch": lifetime(
        "aws-asg",
        "batch create -y it.yaml",
        "batch delete -y --purge jobs",
        {"name": "jobs", "resources": T4, "max": 2},
        machines=0,
    ),
    "template": stack(TEMPLATE, "--purge", machines=1),
    "deep-learning": stack({"kind": "deep-learning", "resources": T4, "workers": 1}),
    "slurm": stack(
        {"kind": "slurm", "queues": {"cpu": queue()}}, machines=1, surroundings=with_head
    ),
}
SCENARIOS = {
    f"{family}.{verb}": scenario
    for family, verbs in FAMILIES.items()
    for verb, scenario in verbs.items()
}
