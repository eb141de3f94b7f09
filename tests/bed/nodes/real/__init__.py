"""Real nodes: systemd, cloud-init, sshd with logind, and Docker, from Debian's packages."""
