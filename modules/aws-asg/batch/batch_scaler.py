"""The batch scaler, run every minute: sizes the group, and recovers what dead workers held."""

from __future__ import annotations

import json
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import unquote_plus

import boto3

Row = dict[str, Any]
BUCKET, QUEUE, GROUP = os.environ["BUCKET"], os.environ["QUEUE"], os.environ["GROUP"]
LEASE, BOOT_TIMEOUT = int(os.environ["LEASE"]), int(os.environ["BOOT_TIMEOUT"])
OURS = ".sky-launch/"
WORKERS, SCALER = f"{OURS}workers/", f"{OURS}scaler"
# A turn outlasts the function's timeout.
TURN, LOOKING_SECONDS = 58, 25
# After so many rounds in which machines never became workers, no more are bought.
MOST_FAILED_BOOTS = 3
MOST_REMINDERS = 500

ec2, scaling, s3, sqs = map(boto3.client, ("ec2", "autoscaling", "s3", "sqs"))
table = boto3.resource("dynamodb").Table(os.environ["TABLE"])
Changed = table.meta.client.exceptions.ConditionalCheckFailedException


def read(name: str) -> Row:
    key = {"name": name}
    reply = table.meta.client.get_item(TableName=table.name, Key=key, ConsistentRead=True)
    return dict(reply.get("Item", {}))


def rows_in(state: str) -> list[Row]:
    """The index lags, so whatever is done with a row is done on a condition."""
    pages = table.meta.client.get_paginator("query").paginate(
        TableName=table.name,
        IndexName="by-state",
        KeyConditionExpression="#s = :state",
        ExpressionAttributeNames={"#s": "state"},
        ExpressionAttributeValues={":state": state},
    )
    return [row for page in pages for row in page["Items"]]


def save(row: Row, **changes: Any) -> bool:
    new = row | changes | {"version": uuid.uuid4().hex}
    try:
        table.put_item(
            Item=new,
            ConditionExpression="attribute_not_exists(#n) OR #v IN (:old, :new)",
            ExpressionAttributeNames={"#n": "name", "#v": "version"},
            ExpressionAttributeValues={":old": row.get("version", "none"), ":new": new["version"]},
        )
    except Changed:
        return False
    row.update(new)
    return True


def was_reclaimed(instance_id: str) -> bool:
    named = [{"Name": "instance-id", "Values": [instance_id]}]
    pages = ec2.get_paginator("describe_instances").paginate(Filters=named)
    reasons = pages.search("Reservations[].Instances[].StateReason.Code")
    return any(reason.startswith("Server.SpotInstance") for reason in reasons if reason)


def recover(now: int) -> int:
    """Makes the jobs of silent workers wait again, and counts those that run."""
    running = 0
    for job in rows_in("RUNNING"):
        if job["lease"] >= now:
            running += 1
        elif was_reclaimed(job["worker"]):
            reason = "its spot machine was reclaimed"
            save(job, state="WAITING", interruptions=job["interruptions"] + 1, reason=reason)
        else:
            reason = "its worker stopped answering"
            save(job, state="WAITING", failures=job["failures"] + 1, reason=reason)
    return running


def count_messages() -> int:
    name = "ApproximateNumberOfMessages"
    return int(sqs.get_queue_attributes(QueueUrl=QUEUE, AttributeNames=[name])["Attributes"][name])


def stands_for(message: Row) -> str | None:
    """The job that a message would start, "" if that is running, or None if it is of no use."""
    try:
        body = json.loads(message["Body"])
        if "Records" not in body and "job" not in body:
            return None if body.get("Event") == "s3:TestEvent" else str(message["MessageId"])
        name: str = body.get("job") or unquote_plus(body["Records"][0]["s3"]["object"]["key"])
        if name.startswith(OURS):
            return None
        row = read(name)
        if row.get("state") != "WAITING" and "commands" not in row:
            head = s3.head_object(Bucket=BUCKET, Key=name)
            mark = head["Metadata"].get("sky-launch") or f"{head.get('VersionId')} {head['ETag']}"
            if mark not in ("input", "result", row.get("upload")):
                return name
        return {"WAITING": name, "RUNNING": ""}.get(row.get("state", ""))
    except Exception:  # a worker will say what is wrong with it
        return str(message["MessageId"])


def count_jobs(messages: int, enough: int) -> int:
    """Looks at messages before machines are bought for them, and drops those that start nothing:
    duplicates, and the events of inputs and results that happen to have the suffix."""
    jobs: set[str] = set()
    held: list[Row] = []
    deadline = time.monotonic() + LOOKING_SECONDS
    with ThreadPoolExecutor(10) as pool:
        while messages > 0 and len(jobs) < enough and time.monotonic() < deadline:
            found = sqs.receive_message(
                QueueUrl=QUEUE, MaxNumberOfMessages=10, WaitTimeSeconds=1, VisibilityTimeout=TURN
            ).get("Messages", [])
            messages = messages - len(found) if found else 0
            useless: list[Row] = []
            for message, job in zip(found, pool.map(stands_for, found)):
                entry = {"Id": uuid.uuid4().hex, "ReceiptHandle": message["ReceiptHandle"]}
                (useless if job is None else held).append(entry)
                jobs |= {job} if job else set()
            if useless:
                sqs.delete_message_batch(QueueUrl=QUEUE, Entries=useless)
    for first in range(0, len(held), 10):
        entries = [entry | {"VisibilityTimeout": 0} for entry in held[first : first + 10]]
        sqs.change_message_visibility_batch(QueueUrl=QUEUE, Entries=entries)
    return len(jobs)


def remind(now: int) -> int:
    """Gives a message to each job that has long waited by an empty queue."""
    overdue = [job for job in rows_in("WAITING") if job["lease"] + LEASE < now][:MOST_REMINDERS]
    names = [job["name"] for job in overdue if save(job, lease=now)]
    for name in names:
        sqs.send_message(QueueUrl=QUEUE, MessageBody=json.dumps({"job": name}))
    return len(names)


def muster(group: Row, rows: list[Row], now: int) -> tuple[int, int]:
    """Ends the machines that are silent. Counts the workers, and those that never became one."""
    known = {row["name"].removeprefix(WORKERS): row for row in rows}
    alive = stillborn = 0
    for instance in group["Instances"]:
        name, state = instance["InstanceId"], instance["LifecycleState"]
        if not state.startswith(("Pending", "InService")):
            continue
        row = known.pop(name, None)
        if row and row["lease"] < now:
            row = read(row["name"])
        if not row:
            save({"name": WORKERS + name}, state="WORKER", lease=now + BOOT_TIMEOUT, booting=True)
        elif row["lease"] >= now:
            alive += not row.get("booting")
        elif state == "InService":
            stillborn += bool(row.get("booting"))
            shrink = group["DesiredCapacity"] > group["MinSize"]
            scaling.terminate_instance_in_auto_scaling_group(
                InstanceId=name, ShouldDecrementDesiredCapacity=shrink
            )
            group["DesiredCapacity"] -= shrink
    for row in known.values():
        table.delete_item(Key={"name": row["name"]})
    return alive, stillborn


def scale(own: Row, now: int) -> Row:
    workers = rows_in("WORKER")
    found = scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[GROUP])
    group = next(iter(found["AutoScalingGroups"]), None)
    if group is None or "Status" in group:  # the queue is being deleted
        return {}
    if all(each["ProcessName"] != "AZRebalance" for each in group["SuspendedProcesses"]):
        scaling.suspend_processes(AutoScalingGroupName=GROUP, ScalingProcesses=["AZRebalance"])
    running = recover(now)
    alive, stillborn = muster(group, workers, now)
    desired, most = group["DesiredCapacity"], group["MaxSize"]
    waiting = count_messages()
    if waiting > 0 and min(waiting + running, most) > desired:
        waiting = count_jobs(waiting, most - running)
    waiting = waiting or remind(now)

    own["failed_boots"] = 0 if alive else int(own.get("failed_boots", 0)) + (stillborn > 0)
    own["halted"] = own["failed_boots"] >= MOST_FAILED_BOOTS
    wanted = 0 if own["halted"] else waiting + running
    # Idle workers are left to retire by themselves, as only they know when no job is in reach.
    size = min(max(wanted, min(alive, desired), group["MinSize"]), most)
    if size != desired:
        scaling.set_desired_capacity(AutoScalingGroupName=GROUP, DesiredCapacity=size)
    own["ran"] = now
    summary = {"waiting": waiting, "running": running, "workers": alive, "size": size}
    print(json.dumps(summary))
    return summary


def handler(_event: object, _context: object) -> Row:
    """Runs take turns, since the messages that one looks at are hidden from another."""
    now, own = int(time.time()), read(SCALER) or {"name": SCALER}
    if own.get("lease", 0) > now or not save(own, state="SCALER", lease=now + TURN):
        return {}
    try:
        return scale(own, now)
    finally:
        save(own, lease=0)
