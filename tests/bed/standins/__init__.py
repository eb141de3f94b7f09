"""Loopback servers that a test starts beside the gate: sources of keys, a proxy and TLS."""
