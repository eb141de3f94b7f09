"""Key pairs."""

import base64
import hashlib

from bed.gate.errors import AwsError
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, look_up, not_found


@SERVICE.action("ImportKeyPair")
def import_key_pair(call):
    name, words = call.params["KeyName"], call.params["PublicKeyMaterial"].split()
    if not (name.isascii() and 0 < len(name) <= 255):
        raise AwsError("InvalidParameterValue", "KeyName must have 1 to 255 ASCII characters")
    if len(words) < 2 or words[0] not in (b"ssh-rsa", b"ssh-ed25519"):
        raise AwsError("InvalidKey.Format", "Key is not in valid OpenSSH public key format")
    result = call.moto()
    pair = Region.of(call).backend.key_pairs[name]
    if pair.key_type == "ed25519":
        digest = hashlib.sha256(base64.b64decode(words[1])).digest()
        pair.key_fingerprint = base64.b64encode(digest).decode()
    return result | {"KeyFingerprint": pair.key_fingerprint}


def public_key(pair):
    """AWS puts the pair's name in place of the key's comment."""
    return " ".join([*pair.public_key.split()[:2], pair.key_name]) + "\n"


@SERVICE.action("DescribeKeyPairs")
def describe_key_pairs(call):
    region = Region.of(call)
    by_name = region.backend.key_pairs
    by_id = {pair.id: pair for pair in by_name.values()}
    pairs = [look_up("key", by_id, key) for key in call.params.get("KeyPairIds", [])]
    for name in call.params.get("KeyNames", []):
        if name not in by_name:
            raise not_found("key", name)
        pairs.append(by_name[name])
    described = [
        {
            "KeyPairId": pair.id,
            "KeyName": pair.key_name,
            "KeyType": pair.key_type or "rsa",
            "KeyFingerprint": pair.key_fingerprint,
            "CreateTime": pair.create_time,
            "PublicKey": public_key(pair) if call.params.get("IncludePublicKey") else None,
            "Tags": region.tags(pair.id) or [],
        }
        for pair in pairs or by_name.values()
    ]
    return {"KeyPairs": described}


@SERVICE.action("DeleteKeyPair")
def delete_key_pair(call):
    if key := call.params.pop("KeyPairId", None):
        by_id = {pair.id: pair for pair in Region.of(call).backend.key_pairs.values()}
        call.params["KeyName"] = look_up("key", by_id, key).key_name
    if "KeyName" not in call.params:
        raise AwsError("MissingParameter", "The request must contain KeyName or KeyPairId")
    return call.moto()


@SERVICE.action("GetEbsDefaultKmsKeyId")
def get_default_disk_key(call):
    return {"KmsKeyId": Region.of(call).backend.default_kms_key_id}


@SERVICE.action("ModifyEbsDefaultKmsKeyId")
def modify_default_disk_key(call):
    Region.of(call).backend.default_kms_key_id = call.params["KmsKeyId"]
    return get_default_disk_key(call)
