"""The access keys that the gate knows."""

import base64
import hashlib
import secrets
import time

from bed import layout
from bed.records import Key


def unique_id(prefix, seed, length=21):
    """An id in IAM's style that is always the same for the same seed."""
    return (prefix + base64.b32encode(hashlib.sha256(seed.encode()).digest()).decode())[:length]


class Keyring:
    def __init__(self):
        self._keys = {}
        self.add(layout.ACCOUNT, access_key=layout.ACCESS_KEY, secret_key=layout.SECRET_KEY)

    def add(
        self,
        account,
        *,
        user="tester",
        role=None,
        session="session",
        arn=None,
        expires_in=None,
        partition="aws",
        access_key=None,
        secret_key=None,
    ):
        """Makes a key of a user, or of a role's session. Roles and expiry bring a session token."""
        temporary = role is not None or expires_in is not None
        key = Key(
            access_key or unique_id("ASIA" if temporary else "AKIA", secrets.token_hex(), 20),
            secret_key or base64.b64encode(secrets.token_bytes(30)).decode(),
            account,
            arn=arn or f"arn:{partition}:iam::{account}:user/{user}",
            user_id=unique_id("AIDA", account + user),
            token=base64.b64encode(secrets.token_bytes(250)).decode() if temporary else None,
            expires=None if expires_in is None else time.time() + expires_in,
        )
        if role:
            key.arn = f"arn:{partition}:sts::{account}:assumed-role/{role}/{session}"
            key.user_id = f"{unique_id('AROA', account + role)}:{session}"
        self._keys[key.access_key] = key
        return key

    def find(self, access_key):
        if access_key.startswith(layout.OBSERVER_PREFIX):
            account = access_key.removeprefix(layout.OBSERVER_PREFIX)
            arn = f"arn:aws:iam::{account}:root"
            return Key(access_key, layout.SECRET_KEY, account, arn, account, observer=True)
        return self._keys.get(access_key)

    def expire(self, access_key):
        self._keys[access_key].expires = 0
