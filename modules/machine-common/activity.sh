#!/bin/sh
# Tells whether any process on this node is really working: activity.sh PID
#
# It prints "working" or "idle" and then a sample, and reads what it printed last time, if anything.
# PID and its descendants are the caller, and do not count. Work is any of these since that sample:
#
#   - one process, with the children that it has waited for, has used a tenth of a CPU;
#   - one has moved 100 KB a second to or from a disk, written that much, or read ten times that;
#   - a file has changed, outside the places where daemons keep their logs and state;
#   - a GPU is in use now.
set -u
caller=$1
home=${2:-$HOME}
node=${SKY_LAUNCH_NODE-}
export LC_ALL=C

# Only root can see what containers and other users' processes read and write.
if [ -z "$node" ] && [ $# -eq 1 ] && [ "$(id -u)" -ne 0 ] && sudo -n true 2>/dev/null; then
    exec sudo -n sh "$0" "$caller" "$home"
fi

# A node that is not a machine marks its own processes.
if [ -n "$node" ]; then
    processes=$(grep -lsxzF "SKY_LAUNCH_NODE=$node" /proc/[0-9]*/environ | sed 's,/environ$,,')
else
    processes=$(printf '%s\n' /proc/[0-9]*)
fi

# search OPTIONS PATTERN FILE: in that file of each process.
search() {
    echo "$processes" | sed "s,\$,/$3," | xargs grep -s "$1" "$2" /dev/null
}

# Prints the verdict, the time, and the processes that have written at all; then the new sample.
# shellcheck disable=SC2016 # for awk
compare() {
    {
        cat
        echo "now $(cat /proc/uptime) $(date +%s.%N)"
        search -H '' stat
        search -HE '^(rchar|wchar|read_bytes|write_bytes)' io
        search -lF sky-launch cmdline
        search -lE '/system\.slice/[^/]*\.service$' cgroup
    } | awk -v caller="$caller" -v hertz="$(getconf CLK_TCK)" '
        function is_callers(pid,  depth) {
            while (pid != caller && pid in parent && depth++ < 99) pid = parent[pid]
            return pid == caller
        }
        function counts(pid) {
            if (pid == 1 || kernel[pid] || is_callers(pid)) return 0
            if (name[pid] ~ /^(sshd|systemd|slurm|munged)/) return 0
            return !(ours[pid] && name[pid] ~ /^(rclone|ssh|sh)$/)
        }
        $1 == "time" { before = $2; since = $3; next }
        $1 == "process" { old_cpu[$2] = $3; old_moved[$2] = $4; old_written[$2] = $5; next }
        $1 == "now" { now = $2; clock = $4; next }
        !/^\/proc\// { next }
        { split($0, path, /[\/:]/); pid = path[3] }
        path[4] == "cmdline" { ours[pid] = 1 }
        path[4] == "cgroup" { service[pid] = 1 }
        path[5] == "wchar" { written[pid] = $2 }
        path[4] == "io" { moved[pid] += path[5] == "rchar" ? $2 / 10 : $2 }
        path[4] == "stat" {
            name[pid] = $0
            sub(/^[^(]*\(/, "", name[pid])
            sub(/\) [^)]*$/, "", name[pid])
            sub(/.*\) /, "")
            parent[pid] = $2
            kernel[pid] = int($7 / 2097152) % 2
            cpu[pid] = $12 + $13 + $14 + $15
            key[pid] = pid "@" $20
        }
        END {
            seconds = now - before < 0.3 ? 0.3 : now - before
            for (pid in key) {
                if (!counts(pid)) continue
                id = key[pid]
                if (id in old_cpu && written[pid] > old_written[id] && !service[pid])
                    writers = writers " " pid
                if (cpu[pid] - old_cpu[id] >= seconds * hertz / 10) working = 1
                if (moved[pid] - old_moved[id] >= seconds * 100000 + 200000) working = 1
                sample = sample sprintf("process %s %.0f %.0f %.0f\n", id, cpu[pid], moved[pid], written[pid])
            }
            if (since == "") print "unknown"
            else print (working ? "working" : "idle"), since, writers
            printf "time %s %s\n%s", now, clock, sample
        }'
}

# has_written SINCE PID...: by the files that they have open, and else by a search of the disks.
has_written() {
    since=@$1
    shift
    [ $# -gt 0 ] || return 1
    for pid; do
        timeout 10 find "/proc/$pid/fd" -type l -perm -200 ! -lname '/dev/*' ! -lname '/proc/*' \
            ! -lname '/run/*' ! -lname '/sys/*' ! -lname '/var/*' ! -lname '/tmp/ray/*' \
            -exec find -L {} -maxdepth 0 -type f -newerct "$since" \; -printf 'to %l\n'
    done 2>/dev/null | awk -v home="$home" '
        /^\/proc\// { changed = 1; next }
        changed && index($0, "to " home "/") == 1 { $0 = substr($0, length(home) + 4) }
        changed && !/\/\./ { found = 1 }
        { changed = 0 }
        END { exit !found }' && return
    set -- "$home"
    [ -n "$node" ] || for folder in /*; do
        case $folder in
        /bin | /boot | /dev | /etc | /home | /lib* | /proc | /run | /sbin | /snap | /sys | /usr | /var) ;;
        *) set -- "$@" "$folder" ;;
        esac
    done
    # Other machines write to shared file systems too, and listing a bucket costs money.
    timeout 20 find "$@" \( -fstype fuse.rclone -o -fstype nfs4 -o -fstype nfs -o -fstype lustre \
        -o -name '.*' -o -path /tmp/ray \) -prune -o -type f -newerct "$since" -print -quit \
        2>/dev/null | grep -q .
}

uses_gpu() {
    timeout 20 nvidia-smi --query-gpu=utilization.gpu --format=csv,noheader,nounits 2>/dev/null |
        awk '$1 + 0 >= 5 { used = 1 } END { exit !used }' || return
    [ -z "$node" ] || timeout 20 nvidia-smi --query-compute-apps=pid --format=csv,noheader |
        sed 's,^,/proc/,' | grep -qxF "$processes"
}

result=$(compare) || exit
# shellcheck disable=SC2046 # words of our own
set -- $(echo "$result" | head -n 1)
verdict=$1
shift
if [ "$verdict" = idle ] && { has_written "$@" || uses_gpu; }; then
    verdict=working
fi
echo "$verdict $result"
