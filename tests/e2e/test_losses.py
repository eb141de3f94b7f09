"""`stop` and `down` name the work that they end, and leave nothing that buys machines again."""

import pytest

from launcher import processes_with, wait_until

LOCAL = ("--infra", "local")


@pytest.mark.parametrize("verb", ["stop", "down"])
def test_unfinished_jobs_are_named_before_the_question_and_under_yes(sky, nap, verb):
    sky.launch(*LOCAL, "-n", "done", "true")
    assert "you lose" not in sky.run(verb, "dev", code=2)
    sky.run("exec", "dev", "-d", "-n", "train", nap)
    wait_until(lambda: sky.json("queue", "dev")[0]["status"] == "RUNNING" and processes_with(nap))
    told = "With dev you lose:\n  job 2 (train, RUNNING)\n"
    assert told in sky.run(verb, "dev", code=2) and processes_with(nap)
    assert told in sky.run(verb, "-y", "dev")


@pytest.mark.parametrize("words", [("down", "--all"), ("stop", "--all"), ("down", "long*")])
def test_a_managed_job_goes_with_its_cluster(sky, jobs, nap, words):
    sky.launch(*LOCAL, name="longer")
    jobs.submit(*LOCAL, "-n", "long", f"echo up; {nap}")
    jobs.wait_for_output("up\n")
    wait_until(lambda: jobs.task()["status"] == "RUNNING")
    told = "managed job 1 (long, RUNNING) is cancelled"
    assert told in sky.run(*words, code=2) and jobs.show()["status"] == "RUNNING"
    assert told in sky.run(*words, "-y")
    assert jobs.show()["status"] == "CANCELLED" and not processes_with(nap)
    left = {name: each["status"] for name, each in sky.clusters().items()}
    assert left == ({"longer": "STOPPED"} if "stop" in words else {})


def test_only_the_job_of_the_named_cluster_is_cancelled_also_without_its_supervisor(sky, jobs, nap):
    for number in (1, 2):
        jobs.submit(*LOCAL, f"echo up; {nap}")
        jobs.wait_for_output("up\n", number=number)
    jobs.kill(number=1)
    sky.run("down", "-y", jobs.task(1)["cluster"])
    assert [jobs.show(number)["status"] for number in (1, 2)] == ["CANCELLED", "RUNNING"]


def test_down_all_ends_a_managed_job_that_still_waits_for_machines(sky, bed, jobs):
    bed.inject("RunInstances", error="InsufficientInstanceCapacity")
    rarely = ("--config", "managed_jobs.poll_seconds=20")
    jobs.submit(*rarely, "--infra", "aws/us-east-1/us-east-1a", "-t", "m5.large", "true")
    wait_until(lambda: "waiting for machines" in jobs.read("job.json"))
    assert "managed job 1" in sky.run("down", "--all", "-y")
    assert jobs.show()["status"] == "CANCELLED" and bed.instances() == []
    wait_until(lambda: not jobs.holder("supervise"), "its supervisor to leave")
