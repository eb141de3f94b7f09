"""One attempt at a job: its folder on this machine, its process, and its files in the bucket."""

from __future__ import annotations

import json
import mmap
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable

OURS = ".sky-launch/"
MARK = "sky-launch"
LONGEST_KEY = 1024
LOG_TAIL = 1 << 20
# Ends the job's processes when its input closes, as it does however the worker ends.
GUARD = ["sh", "-c", 'read -r _; kill -s KILL -- "-$0"']


class Failure(Exception):
    """The attempt failed, and says why."""


class Hopeless(Failure):
    """Another attempt would fail in the same way."""


def each(function: Callable[..., object], *columns: Any) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(function, *columns))


class Attempt:
    def __init__(self, s3: Any, options: dict[str, Any], job: dict[str, Any], home: Path) -> None:
        self.s3, self.options, self.job, self.home = s3, options, job, home
        self.bucket = options["bucket"]
        self.folder, self.log = home / "job", home / "log"
        self.record = f"{OURS}jobs/{job['run']}/{job['attempt']}"
        self.staged = f"{OURS}staged/{job['run']}/{job['attempt']}/"
        self.inputs: dict[str, tuple[int, int]] = {}

    def files(self) -> dict[str, tuple[int, int]]:
        paths = (Path(root, name) for root, _, names in os.walk(self.folder) for name in names)
        found = {
            str(path.relative_to(self.folder)): path.stat() for path in paths if path.is_file()
        }
        return {name: (status.st_size, status.st_mtime_ns) for name, status in found.items()}

    def check_gpus(self) -> None:
        if command := self.options.get("gpu_check"):
            done = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
            if done.returncode != 0:
                raise Failure(done.stderr.rpartition("sky-launch: ")[2].strip())

    def download(self) -> None:
        self.folder.mkdir()
        prefix = self.job["folder"]
        # A job at the top of the bucket does not own the other jobs' folders.
        where = {"Prefix": prefix} if prefix else {"Delimiter": "/"}
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, **where)
        if "commands" not in self.job:
            each(self.download_one, [one["Key"] for p in pages for one in p.get("Contents", [])])
        self.inputs = self.files()

    def download_one(self, key: str) -> None:
        name = key[len(self.job["folder"]) :]
        if name.startswith("/") or ".." in name.split("/"):
            raise Hopeless(f"the key {key!r} leads out of the job's folder")
        path = self.folder / name
        if key.endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            self.s3.download_fileobj(self.bucket, key, file)
        path.chmod(0o755)
        os.utime(path, (time.time() - 2,) * 2)  # so that the quickest change still shows

    def command(self) -> list[str]:
        if "commands" in self.job:
            (self.home / "commands").write_text(self.job["commands"] + "\n", "utf-8")
            return ["bash", "-e", str(self.home / "commands")]
        path = self.folder / self.job["name"][len(self.job["folder"]) :]
        with path.open("rb") as file:
            runs_itself = file.read(4).startswith((b"#!", b"\x7fELF"))
        return [str(path)] if runs_itself else ["bash", str(path)]

    def run(self, why_stop: Callable[[], str | None]) -> int:
        """Gives the exit code, and keeps the log's end in the bucket meanwhile."""
        job = self.job
        variables = {"JOB": job["name"], "ATTEMPT": job["attempt"], "BUCKET": self.bucket}
        environment = {"HOME": "/root", **os.environ, **self.options["envs"]}
        environment |= {f"SKY_LAUNCH_{name}": str(value) for name, value in variables.items()}
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        guard = [*GUARD, str(process.pid)]
        with process, subprocess.Popen(guard, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
            code = self.watch(process, why_stop)
        return code if code >= 0 else 128 - code

    def watch(self, process: subprocess.Popen[bytes], why_stop: Callable[[], str | None]) -> int:
        started = shown_at = time.monotonic()
        shown, limit = 0, self.options["timeout"]
        while True:
            try:
                return process.wait(1)
            except subprocess.TimeoutExpired:
                now, size = time.monotonic(), self.log.stat().st_size
            if reason := why_stop():
                raise Failure(reason)
            if limit and now > started + limit:
                raise Failure(f"it ran past its timeout of {limit} s")
            if size > shown and now > shown_at + self.options["lease"] / 4:
                shown, shown_at = size, now
                self.store_log(max(0, size - LOG_TAIL))

    def store_log(self, start: int = 0) -> None:
        try:
            with self.log.open("rb") as file:
                file.seek(start)
                self.s3.upload_fileobj(file, self.bucket, f"{self.record}.log")
        except Exception as error:  # the job's work is worth more than its log
            print(f"cannot store the log: {error}")

    def printed(self, text: str) -> bool:
        if not text or self.log.stat().st_size == 0:
            return not text
        with self.log.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ).find(text.encode()) >= 0

    def stage(self) -> int:
        """Stores the new and changed files where nobody takes them for results yet."""
        changed = {
            self.job["folder"] + os.fsencode(name).decode(errors="backslashreplace"): name
            for name, stamp in sorted(self.files().items())
            if self.inputs.get(name) != stamp
        }
        changed.pop(self.job["name"], None)
        for key in changed:
            if len(key.encode()) > LONGEST_KEY or key.startswith(OURS):
                raise Hopeless(f"the bucket cannot take the result {key}")

        def upload(number: int, name: str) -> None:
            self.s3.upload_file(str(self.folder / name), self.bucket, f"{self.staged}{number}")

        each(upload, range(len(changed)), changed.values())
        body = json.dumps(list(changed))
        self.s3.put_object(Bucket=self.bucket, Key=f"{self.record}.json", Body=body)
        return len(changed)

    def publish(self) -> None:
        """Copies the staged files beside the inputs. Any worker can, and more than once."""

        def copy(number: int, key: str) -> None:
            source = {"Bucket": self.bucket, "Key": f"{self.staged}{number}"}
            marked = {"Metadata": {MARK: "result"}, "MetadataDirective": "REPLACE"}
            self.s3.copy(source, self.bucket, key, marked)

        keys = json.load(self.s3.get_object(Bucket=self.bucket, Key=f"{self.record}.json")["Body"])
        each(copy, range(len(keys)), keys)

    def unstage(self) -> None:
        keys = [f"{self.staged}{number}" for number in range(int(self.job["results"]))]
        each(lambda key: self.s3.delete_object(Bucket=self.bucket, Key=key), keys)
