#!/bin/sh
# Prints "NAME (pid N)" for each program that a login or a job has started on this node and that no
# job of sky-launch watches, such as one under nohup or tmux. Its children are left out.
export LC_ALL=C
# A node that is not a machine marks its own processes.
node=${SKY_LAUNCH_NODE-}
if [ -n "$node" ]; then
    set -- -xF "SKY_LAUNCH_NODE=$node"
else
    set -- -E '^(SSH_CONNECTION|SKY_LAUNCH_STEP)='
fi
processes=$(grep -lsz "$@" /proc/[0-9]*/environ | sed 's,/environ$,,')
{
    echo "$processes" | sed 's,$,/cmdline,' | xargs grep -lsF -e sky-launch -e "${node%/*}/node.sh"
    echo "$processes" | sed 's,$,/status,' | xargs grep -HsE '^(Name|PPid):'
} | awk -F '\t' '
    { split($1, path, /[\/:]/); pid = path[3] }
    path[4] == "cmdline" { ours[pid] = 1 }
    path[5] == "Name" { name[pid] = $2 }
    path[5] == "PPid" { parent[pid] = $2 }
    END {
        for (pid in parent) {
            if (parent[pid] in parent || name[pid] ~ /^(rclone|ssh|sleep|.*-agent)$/) continue
            if (ours[pid] && name[pid] ~ /^(sh|bash|dash|flock|timeout|setsid|sudo)$/) continue
            print "background " name[pid] " (pid " pid ")"
        }
    }'
