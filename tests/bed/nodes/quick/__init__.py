"""Quick nodes: a real sshd, under stand-ins for init and cloud-init."""
