"""Lists of buckets, objects, versions and uploads, in small pages."""

import base64
import math
from urllib.parse import quote_plus

from bed.gate.errors import AwsError
from bed.gate.paging import PAGES_OF_A_LONG_LIST, SMALL_PAGE
from bed.services.s3.service import SERVICE
from bed.services.s3.store import all_buckets, bucket_of

LARGEST_PAGE = 1000


def _page(call, items, total, limit_name):
    """Returns the first page of what is left of `total` items, and whether more follow."""
    size = min(call.params.get(limit_name, LARGEST_PAGE), LARGEST_PAGE)
    if call.cloud.settings.paging and not call.observed:
        size = min(size, max(SMALL_PAGE, math.ceil(total / PAGES_OF_A_LONG_LIST)))
    return items[:size], len(items) > size


def _shown(call, text):
    """Without an encoding, a key may make XML that cannot be read, as on AWS."""
    return quote_plus(text, safe="/") if text and "EncodingType" in call.params else text


def _frame(call, more):
    given = ({} if call.action == "ListMultipartUploads" else {"Prefix": ""}) | call.params
    echoed = {name: _shown(call, given.get(name)) for name in ("Prefix", "Delimiter")}
    names = {"Name": call.params["Bucket"], "Bucket": call.params["Bucket"]}
    return echoed | names | {"EncodingType": call.params.get("EncodingType"), "IsTruncated": more}


def _about(call, key, version):
    about = {"Key": _shown(call, key), "LastModified": version.modified, "ETag": version.etag}
    return about | {"Size": len(version.body or b""), "StorageClass": "STANDARD"}


def _token(text):
    return base64.b64encode(b"\xfb\xff" + text.encode()).decode()


def _marker(call):
    params = call.params
    if "ContinuationToken" not in params:
        return params.get("StartAfter", params.get("Marker", ""))
    try:
        return base64.b64decode(params["ContinuationToken"], validate=True)[2:].decode()
    except ValueError:
        raise AwsError("bad token", "The continuation token provided is incorrect") from None


@SERVICE.action("ListBuckets")
def list_buckets(call):
    params, marker = call.params, _marker(call)
    found = [
        {"Name": name, "CreationDate": bucket.created, "BucketRegion": bucket.region}
        for name, bucket in sorted(all_buckets(call.cloud).items())
        if bucket.account == call.key.account
        and name.startswith(params.get("Prefix", ""))
        and params.get("BucketRegion", bucket.region) == bucket.region
    ]
    if not params:  # the old form has neither pages nor regions
        return {"Buckets": [each | {"BucketRegion": None} for each in found]}
    left = [each for each in found if each["Name"] > marker]
    page, more = _page(call, left, len(found), "MaxBuckets")
    return {"Buckets": page, "ContinuationToken": _token(page[-1]["Name"]) if more else None}


@SERVICE.action("ListObjects", "ListObjectsV2")
def list_objects(call):
    bucket, marker, entries = bucket_of(call), _marker(call), {}
    prefix, delimiter = call.params.get("Prefix", ""), call.params.get("Delimiter")
    for key in bucket.keys:
        if key.startswith(prefix) and (version := bucket.current(key)):
            at = key.find(delimiter, len(prefix)) if delimiter else -1
            entries |= {key: version} if at < 0 else {key[: at + len(delimiter)]: None}
    left = sorted(name for name in entries if name > marker)
    page, more = _page(call, left, len(entries), "MaxKeys")
    last = page[-1] if more and page else None
    return _frame(call, more) | {
        "Contents": [_about(call, name, entries[name]) for name in page if entries[name]],
        "CommonPrefixes": [{"Prefix": _shown(call, name)} for name in page if not entries[name]],
        "KeyCount": len(page),
        "MaxKeys": call.params.get("MaxKeys", LARGEST_PAGE),
        "NextMarker": _shown(call, last) if delimiter else None,
        "NextContinuationToken": last and _token(last),
    }


def _page_by_markers(call, entries, id_marker, limit_name):
    """`entries` are (key, id, anything), in order. A marker's own entry may be gone by now."""
    prefix, key = call.params.get("Prefix", ""), call.params.get("KeyMarker", "")
    entries = [entry for entry in entries if entry[0].startswith(prefix)]
    names, marked = [entry[:2] for entry in entries], (key, call.params.get(id_marker))
    if marked in names:
        left = entries[names.index(marked) + 1 :]
    else:
        left = [entry for entry in entries if entry[0] > key or (entry[0] == key and marked[1])]
    page, more = _page(call, left, len(entries), limit_name)
    following = (
        {"NextKeyMarker": _shown(call, page[-1][0]), f"Next{id_marker}": page[-1][1]}
        if more
        else {}
    )
    return page, _frame(call, more) | following


@SERVICE.action("ListObjectVersions")
def list_object_versions(call):
    keys = bucket_of(call).keys
    entries = [(key, each.id, each) for key in sorted(keys) for each in reversed(keys[key])]
    page, result = _page_by_markers(call, entries, "VersionIdMarker", "MaxKeys")
    for key, version_id, version in page:
        about = {"VersionId": version_id, "IsLatest": version is keys[key][-1]}
        kind = "DeleteMarkers" if version.body is None else "Versions"
        result.setdefault(kind, []).append(_about(call, key, version) | about)
    return result


@SERVICE.action("ListMultipartUploads")
def list_multipart_uploads(call):
    entries = sorted((each.key, name, each.began) for name, each in bucket_of(call).uploads.items())
    page, result = _page_by_markers(call, entries, "UploadIdMarker", "MaxUploads")
    uploads = [
        {"Key": _shown(call, key), "UploadId": name, "Initiated": at} for key, name, at in page
    ]
    key, name, _ = page[-1] if page else ("", "", None)  # even the last page has these markers
    markers = {"NextKeyMarker": _shown(call, key), "NextUploadIdMarker": name}
    return result | markers | {"Uploads": uploads}
