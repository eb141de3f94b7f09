"""The batch worker: takes one job at a time until it has been idle for long enough.

A job is leased in the table, and its message is deleted last of all, so the worker may die at any
line. The options are in the variable SKY_LAUNCH_OPTIONS.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import tempfile
import threading
import time
import traceback
import urllib.request
from pathlib import Path
from typing import Any

import boto3
from batch_attempt import OURS, Attempt, Failure, Hopeless
from batch_table import Row, Table
from botocore.config import Config
from botocore.exceptions import ClientError

METADATA = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254")
NOTICE_SECONDS = 5
LONGEST_HOLD = 11 * 3600
# Results that exist are worth some more tries at putting them in place.
SPARE_TRIES = 3
REPORTED = ("name", "run", "folder", "attempt", "exit_code", "results", "reason", "worker")


class Lost(Exception):
    """The job is no longer ours: its lease ran out, or it was submitted again."""


def metadata(path: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(method: str, path: str, headers: dict[str, str]) -> str:
        url = f"{METADATA.rstrip('/')}/latest/{path}"
        with direct.open(urllib.request.Request(url, None, headers, method=method), None, 5) as got:
            return str(got.read().decode())

    token = ask("PUT", "api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"})
    return ask("GET", f"meta-data/{path}", {"X-aws-ec2-metadata-token": token})


class Worker:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options, self.lease, self.id = options, options["lease"], metadata("instance-id")
        config = Config(retries={"mode": "standard", "max_attempts": 6}, max_pool_connections=80)
        self.s3, self.sqs, self.scaling = (
            boto3.client(name, config=config) for name in ("s3", "sqs", "autoscaling")
        )
        self.queue = options["queue"]
        # A heartbeat that hangs must leave time for another.
        brisk = config.merge(Config(connect_timeout=5, read_timeout=10))
        self.table = Table(boto3.resource("dynamodb", config=brisk).meta.client, self.s3, options)
        self.lock = threading.RLock()
        self.job: Row | None = None
        self.receipt = ""
        self.protected: bool | None = None  # an earlier process may have left it either way
        self.ending = self.reclaimed = False
        # A worker that can neither work nor retire falls silent, and so the scaler ends it.
        self.sound = False
        self.has_news = threading.Event()

    def prove_sound(self) -> None:
        """The scaler must hear at once: it takes an idle worker that it has not heard of away."""
        if not self.sound:
            self.sound = True
            self.has_news.set()

    def hold(self, seconds: float) -> None:
        """SQS refuses after 12 hours. The lease then keeps others from the job."""
        with contextlib.suppress(ClientError):
            self.sqs.change_message_visibility(
                QueueUrl=self.queue, ReceiptHandle=self.receipt, VisibilityTimeout=int(seconds)
            )

    def save(self, **changes: Any) -> None:
        with self.lock:
            changes["lease"] = int(time.time()) + self.lease
            if self.job is None or not self.table.save(self.job, **changes):
                self.job = None
                raise Lost
            if self.job["state"] != "RUNNING":
                self.job = None

    def beat(self) -> None:
        while True:
            try:
                with self.lock, contextlib.suppress(Lost):
                    self.save()
                    self.hold(self.lease)
                row = {"name": f"{OURS}workers/{self.id}", "state": "WORKER"}
                row |= {"lease": int(time.time()) + 3 * self.lease}
                if self.sound:
                    self.table.dynamodb.put_item(TableName=self.options["table"], Item=row)
            except Exception:
                traceback.print_exc()
            if self.has_news.wait(self.lease / 4):
                self.has_news.clear()

    def is_reclaimed(self) -> bool:
        with contextlib.suppress(OSError):  # 404 until there is a notice
            self.reclaimed = self.reclaimed or bool(metadata("spot/instance-action"))
        return self.reclaimed

    def await_notice(self) -> None:
        while not self.is_reclaimed():
            time.sleep(NOTICE_SECONDS)

    def why_stop(self) -> str | None:
        if self.job is None:
            raise Lost
        return "its worker was shut down" if self.ending or self.reclaimed else None

    def protect(self, wanted: bool) -> None:
        """It fails on an instance that the group has begun to end."""
        if wanted != self.protected:
            self.protected = None
            self.scaling.set_instance_protection(
                AutoScalingGroupName=self.options["group"],
                InstanceIds=[self.id],
                ProtectedFromScaleIn=wanted,
            )
            self.protected = wanted

    def execute(self, attempt: Attempt) -> None:
        job = attempt.job
        attempt.check_gpus()
        attempt.download()
        if "commands" not in job and job["name"].rpartition("/")[2] not in attempt.inputs:
            raise Hopeless("its file is not in the bucket")
        try:
            code = attempt.run(self.why_stop)
        finally:
            attempt.store_log()
        if code != 0:
            self.save(exit_code=code)
            raise Failure(f"it exited with {code}")
        if not attempt.printed(job.get("success_string", self.options["success_string"])):
            self.save(exit_code=code)
            raise Failure("its output lacks the success string")
        self.save(outcome="SUCCEEDED", results=attempt.stage(), exit_code=0, reason=None)

    def give_back(self, job: Row, reason: str) -> None:
        if self.is_reclaimed():
            reason = "its spot machine was reclaimed"
            self.save(state="WAITING", interruptions=job["interruptions"] + 1, reason=reason)
            self.hold(0)
        else:
            self.save(state="WAITING", failures=job["failures"] + 1, reason=reason)
            self.hold(min(2 ** int(job["failures"] - 1), self.lease / 2))

    def carry_out(self, job: Row, attempt: Attempt, tries_left: int) -> bool:
        """Whether the job has its outcome, with its results in place."""
        try:
            if not job.get("outcome"):
                self.execute(attempt)
            if job["outcome"] == "SUCCEEDED":
                attempt.publish()
        except Lost:
            raise
        except Exception as error:
            reason = (str(error) if isinstance(error, Failure) else ascii(error))[:1000]
            last = isinstance(error, Hopeless) or (tries_left <= 1 and not self.is_reclaimed())
            if job.get("outcome") or not last:
                self.give_back(job, reason)
                return False
            self.save(outcome="FAILED", failures=job["failures"] + 1, reason=reason)
        return True

    def work(self, job: Row, home: Path) -> bool:
        """Whether the job has ended."""
        tries_left = job.get("retries", self.options["retries"]) + 1 - job["failures"]
        claim: Row = {"state": "RUNNING", "worker": self.id}
        if tries_left + (SPARE_TRIES if job.get("outcome") else 0) <= 0:
            claim |= {"outcome": "FAILED"}
        elif not job.get("outcome"):
            claim |= {"attempt": job["attempt"] + 1, "started": int(time.time()), "exit_code": None}
        with self.lock:
            self.job = job
            self.save(**claim)
        self.prove_sound()
        attempt = Attempt(self.s3, self.options, job, home)
        if not self.carry_out(job, attempt, tries_left):
            return False
        succeeded = job["outcome"] == "SUCCEEDED"
        report = {name: job.get(name) for name in REPORTED}
        report |= {"state": job["outcome"], "bucket": self.options["bucket"]}
        try:
            self.sqs.send_message(
                QueueUrl=self.options["finished" if succeeded else "failed"],
                MessageBody=json.dumps(report, default=int),
            )
        except ClientError:
            if tries_left > 0:  # else a queue that is gone would keep the job from ever ending
                raise
            traceback.print_exc()
        self.save(state=job["outcome"], ended=int(time.time()))
        if succeeded:
            attempt.unstage()
        return True

    def take(self, message: dict[str, Any]) -> bool:
        """Whether the message brought work."""
        self.receipt = message["ReceiptHandle"]
        job = self.table.find(message)
        if job and job["state"] == "RUNNING":
            age = time.time() - int(job.get("started", time.time()))
            self.hold(min(max(age, self.lease), LONGEST_HOLD) if job["lease"] > time.time() else 5)
            return False
        ended = job is None or job["state"] != "WAITING"
        if job and not ended:
            if self.ending or self.reclaimed:
                self.hold(0)
                return False
            try:
                self.protect(True)
            except Exception:
                self.hold(0)
                raise
            home = tempfile.mkdtemp(prefix=f"{self.id}-", dir=self.options["working_directory"])
            try:
                if not self.work(job, Path(home)):
                    return True
            finally:
                with self.lock:
                    self.job = None
                shutil.rmtree(home, ignore_errors=True)
        self.sqs.delete_message(QueueUrl=self.queue, ReceiptHandle=self.receipt)
        return not ended

    def step(self, idle_since: float) -> bool:
        """Whether it worked. Protection stays on only while one job follows another."""
        if self.protected is None:  # the scaler may count neither this worker nor its message yet
            self.protect(True)
        left = idle_since + self.options["idle"] - time.monotonic()
        reply = self.sqs.receive_message(
            QueueUrl=self.queue,
            VisibilityTimeout=self.lease,
            WaitTimeSeconds=int(min(max(left, 1), 20)) if self.protected is False else 1,
        )
        for message in reply.get("Messages", []):
            return self.take(message)
        self.protect(False)
        if left <= 0:
            self.scaling.terminate_instance_in_auto_scaling_group(
                InstanceId=self.id, ShouldDecrementDesiredCapacity=True
            )
            self.ending = True
        return False

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "ending", True))
        folder = Path(self.options["working_directory"])
        folder.mkdir(parents=True, exist_ok=True)
        for left_over in folder.glob(f"{self.id}-*"):
            shutil.rmtree(left_over, ignore_errors=True)
        for duty in (self.beat, self.await_notice):
            threading.Thread(target=duty, daemon=True).start()
        idle_since = time.monotonic()
        while not (self.ending or self.is_reclaimed()):
            try:
                if self.step(idle_since):
                    idle_since = time.monotonic()
                self.prove_sound()
            except Lost:
                print("the job was taken from this worker")
            except Exception:
                self.sound = False
                traceback.print_exc()
                time.sleep(min(5, self.lease / 4))


if __name__ == "__main__":
    Worker(json.loads(os.environ.pop("SKY_LAUNCH_OPTIONS"))).serve()
