"""The bed's S3, as boto3 sees it."""

import io
import os

import pytest
from boto3.s3.transfer import TransferConfig
from botocore.exceptions import ClientError

from bed.selftest.helpers import make_role

ODD_KEYS = ["a b+c", "a/../b", "a//b", "é\n'$(x)'&<", "per%20cent?#", "z/"]


@pytest.fixture
def s3(bed):
    client = bed.client("s3", key=bed.add_key())
    client.create_bucket(Bucket="data")
    return client


def code_of(call, **params):
    with pytest.raises(ClientError) as caught:
        call(**params)
    return caught.value.response["Error"]["Code"]


@pytest.mark.parametrize("action", ["list_objects", "list_objects_v2"])
def test_odd_keys_survive_small_pages(bed, s3, action):
    for key in ODD_KEYS:
        s3.put_object(Bucket="data", Key=key, Body=key, Metadata={"n": "1"})
    pages = list(s3.get_paginator(action).paginate(Bucket="data"))
    assert [each["Key"] for page in pages for each in page["Contents"]] == sorted(ODD_KEYS)
    assert len(pages) == 3
    got = s3.get_object(Bucket="data", Key="a/../b", Range="bytes=-2")
    assert (got["Body"].read(), got["Metadata"]) == (b"/b", {"n": "1"})
    shallow = bed.client("s3").list_objects_v2(Bucket="data", Delimiter="/")
    assert shallow["CommonPrefixes"] == [{"Prefix": "a/"}, {"Prefix": "z/"}]


def test_buckets_have_a_region_and_an_owner(bed, s3):
    west = bed.client("s3", "us-west-2", key=bed.add_key())
    assert code_of(west.create_bucket, Bucket="west") == "IllegalLocationConstraintException"
    assert code_of(s3.create_bucket, Bucket="Upper") == "InvalidBucketName"
    assert west.head_bucket(Bucket="data")["BucketRegion"] == "us-east-1"
    assert [line.status for line in bed.requests("HeadBucket")] == [301, 200]
    stranger = bed.client("s3", account="210987654321")
    assert code_of(stranger.create_bucket, Bucket="data") == "BucketAlreadyExists"
    assert code_of(stranger.list_objects_v2, Bucket="data") == "AccessDenied"
    assert [each["kind"] for each in bed.inventory().values()] == ["bucket"]


def test_versions_and_markers_keep_a_bucket_from_being_deleted(s3):
    s3.put_bucket_versioning(Bucket="data", VersioningConfiguration={"Status": "Enabled"})
    for body in "ab":
        s3.put_object(Bucket="data", Key="k", Body=body)
    s3.delete_object(Bucket="data", Key="k")
    assert code_of(s3.get_object, Bucket="data", Key="k") == "NoSuchKey"
    assert code_of(s3.delete_bucket, Bucket="data") == "BucketNotEmpty"
    whole = s3.get_paginator("list_object_versions").paginate(Bucket="data").build_full_result()
    doomed = whole["Versions"] + whole["DeleteMarkers"]
    assert len(doomed) == 3
    objects = [{"Key": "k", "VersionId": each["VersionId"]} for each in doomed]
    s3.delete_objects(Bucket="data", Delete={"Objects": objects})
    s3.delete_bucket(Bucket="data")


def test_parts_have_a_least_size(s3):
    body, config = os.urandom(6 << 20), TransferConfig(1 << 20, multipart_chunksize=5 << 20)
    s3.upload_fileobj(io.BytesIO(body), "data", "big", Config=config)
    s3.copy({"Bucket": "data", "Key": "big"}, "data", "copy", Config=config)
    got = s3.get_object(Bucket="data", Key="copy")
    assert got["Body"].read() == body and got["ETag"].endswith('-2"')

    where = {"Bucket": "data", "Key": "small"}
    where["UploadId"] = s3.create_multipart_upload(**where)["UploadId"]
    parts = [
        {"PartNumber": n, "ETag": s3.upload_part(PartNumber=n, Body="x", **where)["ETag"]}
        for n in (1, 2)
    ]
    code = code_of(s3.complete_multipart_upload, MultipartUpload={"Parts": parts}, **where)
    assert code == "EntityTooSmall"


def test_a_role_reaches_only_what_its_policy_names(bed, s3):
    allowed = {"Effect": "Allow", "Action": "s3:PutObject", "Resource": "arn:aws:s3:::data/out/*"}
    make_role(bed, "node", allowed)
    node = bed.client("s3", key=bed.add_key(role="node"))
    node.put_object(Bucket="data", Key="out/x")
    assert code_of(node.put_object, Bucket="data", Key="in/x") == "AccessDenied"
    assert code_of(node.list_objects_v2, Bucket="data") == "AccessDenied"
