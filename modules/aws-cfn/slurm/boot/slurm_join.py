"""slurm_join.py REGION TABLE: waits for this instance's row, and prints the node's name, the
head's name and address, and the cluster's domain if it has one."""

import os
import sys
import time
import urllib.request

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

COLUMNS = ("Id", "HeadNodeHostname", "HeadNodePrivateIp", "Domain")


def instance_id() -> str:
    service = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(method: str, path: str, header: dict[str, str]) -> str:
        url = f"{service.rstrip('/')}/latest/{path}"
        with direct.open(
            urllib.request.Request(url, None, header, method=method), None, 5
        ) as reply:
            return str(reply.read().decode())

    token = ask("PUT", "api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"})
    return ask("GET", "meta-data/instance-id", {"X-aws-ec2-metadata-token": token})


def main(region: str, table: str) -> None:
    """The head writes the row after the launch, and the index follows the table later still."""
    instance = instance_id()
    config = Config(connect_timeout=5, retries={"mode": "standard", "max_attempts": 1})
    client = boto3.client("dynamodb", region, config=config)
    while True:
        try:
            rows = client.query(
                TableName=table,
                IndexName="InstanceId",
                KeyConditionExpression="InstanceId = :instance",
                ExpressionAttributeValues={":instance": {"S": instance}},
            )["Items"]
        except (BotoCoreError, ClientError) as error:
            print(f"sky-launch: cannot read the table {table}: {error}", file=sys.stderr)
            rows = []
        if rows:
            print(*(rows[0][column]["S"] for column in COLUMNS if column in rows[0]))
            return
        time.sleep(2)


if __name__ == "__main__":
    main(*sys.argv[1:])
