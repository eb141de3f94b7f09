# Rules for `admit requisite config-matcher rules=FILE`: nothing is open to the world, disks are
# encrypted, and experiments are small and end by themselves.

rules:
  - name: everyone
    deny:
      sources: [0.0.0.0/0, "::/0"]
    force:
      settings:
        aws.disk_encrypted: true
    max_dollars_per_hour: 100

  - name: experiments
    clusters: [test-*, sky-*]
    max_nodes: 2
    max_lifetime: 8h
