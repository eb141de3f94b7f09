"""Nodes that are qemu machines, with a kernel of their own."""
