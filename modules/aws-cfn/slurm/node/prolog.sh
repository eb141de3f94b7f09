#!/bin/sh
# Slurm's Prolog where there is no managed DNS: puts the addresses of a job's nodes in /etc/hosts.
# A failure would drain the node, which is worse than a name that is missing.
PATH=/usr/local/bin:/usr/bin:/bin
exec 9</etc/hosts
flock 9
new=$(sinfo --all --noheader --Node --nodes="${SLURM_NODELIST?}" --format='%o %N' | sort -u) || exit 0
kept=$(echo "$new" | awk 'NR == FNR { new[$2]; next } !($2 in new)' - /etc/hosts) || exit 0
printf '%s\n' "$kept" "$new" >/etc/hosts
