"""The job table, which holds the truth about each job. A message only says where to look."""

from __future__ import annotations

import contextlib
import json
import re
import time
import uuid
from typing import Any
from urllib.parse import unquote_plus

from batch_attempt import LONGEST_KEY, MARK, OURS
from botocore.exceptions import ClientError

Row = dict[str, Any]
LARGEST_COMMANDS = 65536


def job_named_in(body: Any, bucket: str) -> str | None:
    """The key in an event of the bucket, or the name in a reminder."""
    if body.get("Event") == "s3:TestEvent":
        return OURS
    if "Records" in body:
        (record,) = body["Records"]
        ours = record["s3"]["bucket"]["name"] == bucket
        return unquote_plus(record["s3"]["object"]["key"]) if ours else None
    name: str = body["job"]
    return name if len(body) == 1 and 0 < len(name.encode()) <= LONGEST_KEY else None


def parse_commands(body: Any) -> Row:
    """The job that a message of commands stands for; ValueError if it is none."""
    kinds = {"commands": list, "name": str, "retries": int, "success_string": str}
    if not isinstance(body, dict) or not body.get("commands"):
        raise ValueError('expected JSON such as {"commands": ["echo hello"]}')
    text = json.dumps(body, ensure_ascii=False)
    if len(text.encode()) > LARGEST_COMMANDS or "\\u0000" in text.replace("\\\\", ""):
        raise ValueError("it is larger than 64 KB, or holds a NUL")
    for key, value in body.items():
        if type(value) is not kinds.get(key):
            raise ValueError(f"{key} is unknown, or of the wrong type")
    if not re.fullmatch(r"\w[\w.-]{0,127}", body.get("name", "none"), re.ASCII):
        raise ValueError("a name has up to 128 letters, digits and _.-")
    if not 0 <= body.get("retries", 0) <= 100 or {type(one) for one in body["commands"]} != {str}:
        raise ValueError("expected texts as commands, and 0 to 100 retries")
    return body | {"commands": "\n".join(body["commands"])}


class Table:
    def __init__(self, dynamodb: Any, s3: Any, options: dict[str, Any]) -> None:
        self.dynamodb, self.s3, self.options = dynamodb, s3, options

    def get(self, name: str) -> Row | None:
        reply = self.dynamodb.get_item(
            TableName=self.options["table"], Key={"name": name}, ConsistentRead=True
        )
        row: Row | None = reply.get("Item")
        return row

    def save(self, row: Row, **changes: Any) -> bool:
        """Fails if another has written since `row` was read. A repeated request does not."""
        new = row | changes | {"version": uuid.uuid4().hex}
        try:
            self.dynamodb.put_item(
                TableName=self.options["table"],
                Item=new,
                ConditionExpression="attribute_not_exists(#v) OR #v IN (:old, :new)",
                ExpressionAttributeNames={"#v": "version"},
                ExpressionAttributeValues={":old": row["version"], ":new": new["version"]},
            )
        except self.dynamodb.exceptions.ConditionalCheckFailedException:
            return False
        row.update(new)
        return True

    def add(self, old: Row | None, **facts: Any) -> Row | None:
        now = int(time.time())
        row = {"version": old["version"] if old else "none", "run": uuid.uuid4().hex}
        row |= {"state": "WAITING", "submitted": now, "lease": now + self.options["lease"]}
        row |= {"attempt": 0, "failures": 0, "interruptions": 0}
        return row if self.save(row, **facts) else self.get(facts["name"])

    def find(self, message: dict[str, Any]) -> Row | None:
        """The job that a message is about, which is added if it is new; None if there is none."""
        body: Any = None
        name = None
        with contextlib.suppress(Exception):  # anyone may have sent anything
            body = json.loads(message["Body"])
            name = job_named_in(body, self.options["bucket"])
        if name and "\0" not in name:
            return self.find_named(name)
        try:
            facts = parse_commands(body)
        except ValueError as error:
            facts = {"commands": "", "outcome": "FAILED", "reason": f"a bad message: {error}"}
        name = f"commands/{facts.pop('name', message['MessageId'])}"
        return self.get(name) or self.add(None, name=name, folder=f"{name}/", **facts)

    def find_named(self, name: str) -> Row | None:
        """The row is read first, so the object that it is held against is never the older."""
        if name.startswith(OURS):
            return None
        row = self.get(name)
        if row and "commands" in row:
            return row
        try:
            head = self.s3.head_object(Bucket=self.options["bucket"], Key=name)
            mark = head["Metadata"].get(MARK) or f"{head.get('VersionId')} {head['ETag']}"
        except ClientError as error:
            code = error.response["Error"]["Code"]
            if code not in ("400", "403", "404"):
                raise
            # The job's attempts will say why, and then end. This message would come back for ever.
            mark = row["upload"] if row and code == "404" else "unreadable"
        if mark in ("input", "result", row and row["upload"]):
            return row
        return self.add(row, name=name, folder=name[: name.rfind("/") + 1], upload=mark)
