"""A damaged record hides no other, is never overwritten, and what it stood for can be deleted."""

import json

import pytest

from sweep.scenarios import REGION, SCENARIOS

pytestmark = pytest.mark.slow

GC = f"gc -y --apply --older-than 0 --region {REGION}"
# By family: the record, the command that lists its kind, and what deletes without it.
KINDS = {
    "aws-ec2.down": ("clusters/dev", "status", ["adopt dev", "down -y dev"]),
    "aws-asg.down": ("clusters/dev", "status", ["adopt dev", "down -y dev"]),
    "aws-cfn.down": ("clusters/dev", "status", ["adopt dev", "down -y dev"]),
    "pool.delete": ("records/pools/render", "pool status", [GC]),
    "ecs.delete": ("records/ecs/inference", None, ["ecs delete -y it.yaml"]),
    "batch.delete": ("records/batch/jobs", "batch status", ["batch delete -y --purge jobs"]),
    "template.delete": ("records/stacks/lab", "stack status", ["stack delete -y --purge lab"]),
    "deep-learning.delete": ("clusters/lab", "stack status", ["stack delete -y lab"]),
    "slurm.delete": ("clusters/lab", "stack status", ["stack delete -y lab"]),
}


def damages(whole):
    hollow = {key: [] if key in ("cluster", "steps") else 1 for key in json.loads(whole)}
    documents = [[], hollow]
    if "cluster" in (record := json.loads(whole)):
        del record["cluster"]["nodes"][0]["id"]
        documents.append(record)
    cut = [b"", whole[: len(whole) // 2], bytes(len(whole))]
    return cut + [json.dumps(each).encode() for each in documents]


@pytest.mark.parametrize("name", KINDS)
def test_a_damaged_record(begin, name):
    record, listing, without_record = KINDS[name]
    with begin(SCENARIOS[name]) as trial:
        sky, path = trial.sky, trial.sky.state / f"{record}.json"
        whole, neighbour = path.read_bytes(), path.with_stem("broken")
        for damage in damages(whole):
            neighbour.write_bytes(damage)
            if listing:
                done = sky.call(*listing.split(), code=None)
                assert path.stem in done.stdout and "broken.json is damaged" in done.stderr
            neighbour.unlink()

            path.write_bytes(damage)
            trial.bed.clear_requests()
            for command in (*trial.scenario.before, trial.scenario.delete):
                assert f"{path} is damaged" in sky.run(*command.split(), code=1)
            sky.run(*GC.split(), code=None)
            assert path.read_bytes() == damage and trial.writes() == []
            path.write_bytes(whole)

        path.unlink()
        for command in without_record:
            sky.run(*command.split())
        assert trial.leftovers() == []


def test_a_damaged_record_of_a_bucket_hides_no_other(sky):
    folder = sky.state / "records/storage"
    folder.mkdir(parents=True)
    (folder / "broken.json").write_text("{")
    bucket = {"name": "results", "region": REGION}
    (folder / "results.json").write_text(json.dumps({"format": 1, "steps": {"bucket": bucket}}))
    done = sky.call("storage", "ls")
    assert "results" in done.stdout and "broken.json is damaged" in done.stderr
