#!/bin/sh
# Exits with 0 once this node should halt for being idle. It needs no credentials and no launcher.
#
# `autostop` holds "SECONDS WAIT_FOR", or "off". Until there is such a file, $autostop stands for it.
# The head decides for the whole cluster, and halts the others first. A node that has lost its head,
# or was never told of one, decides for itself.
set -u
root=$HOME/.sky-launch
TICK=5
GRACE=600     # after a boot, for the launcher to get here
ORPHANED=300  # how long a node does without its head
WIND_DOWN='[ ! -f .sky-launch/wind-down.sh ] ||
    timeout -k 5 7500 sh .sky-launch/wind-down.sh 3600 idle >>.sky-launch/hooks.log 2>&1 # .sky-launch/watchdog.'

# Prints the id of each login's first process.
sessions() {
    if [ -n "${SKY_LAUNCH_NODE-}" ]; then # a node that is not a machine marks its own
        grep -lsxzF "SKY_LAUNCH_NODE=$SKY_LAUNCH_NODE" /proc/[0-9]*/environ | cut -d / -f 3 |
            while read -r pid; do
                ! grep -qsxzF "SKY_LAUNCH_LOGIN=$pid" "/proc/$pid/environ" || echo "$pid"
            done
        return
    fi
    # shellcheck disable=SC2002 # awk stops at a file that has gone
    cat /proc/[0-9]*/stat 2>/dev/null | awk '
        { pid = $1; sshd[pid] = $2 ~ /^\(sshd/; sub(/.*\) /, ""); if ($1 != "Z") parent[pid] = $2 }
        END { for (pid in parent) if (!sshd[pid] && sshd[parent[pid]]) print pid, parent[pid] }' |
        while read -r pid parent; do
            # Under "sshd: USER [priv]" run PAM's helpers, also when the nodes ask each other.
            grep -qsF ' [' "/proc/$parent/cmdline" || echo "$pid"
        done
}

is_busy() {
    [ "$wait_for" != none ] || return 1
    if [ -e "$root/active" ]; then
        rm -f "$root/active"
        return
    fi
    flock -n "$root/busy" true || return 0
    for pid in $(sessions); do
        case $(tr '\0' ' ' 2>/dev/null <"/proc/$pid/cmdline") in
        '' | *.sky-launch/watchdog.*) ;;
        *'rsync --server'* | *'sh -s '*) return 0 ;; # the launcher's
        *) [ "$wait_for" = jobs ] || return 0 ;;
        esac
    done
    return 1
}

# ask NODE COMMAND [SECONDS]
ask() {
    timeout "${3:-30}" sh "$root/peer.sh" "$1" "$2" </dev/null 2>/dev/null 8>&- 9>&-
}

ask_workers() {
    for worker in $(seq "$(($(wc -l <"$root/peers") - 1))"); do
        ask "$worker" "$@" &
    done
    wait
}

wind_down() {
    (cd && sh -c "$WIND_DOWN") </dev/null 9>&- || true
}

head_may_halt() {
    idle=$({ echo "$idle" && ask_workers 'cat .sky-launch/watchdog.idle'; } |
        grep -x '[0-9][0-9]*' | sort -n | head -n 1)
    [ "$idle" -ge "$limit" ] || return 1
    # A job that comes from here on is refused, not lost.
    exec 8>>"$root/busy"
    if [ "$wait_for" != none ] && { ! flock -n 8 || [ -e "$root/ready" ]; }; then
        exec 8>&-
        return 1
    fi
    true >"$root/halting"
    exec 8>&-
    wind_down &
    ask_workers "$WIND_DOWN" 7600
    [ -e "$root/halting" ] || return 1 # a launcher has come meanwhile
    [ "$(wc -l <"$root/peers")" -gt 1 ] || return 0
    ask_workers "setsid -f sh -c 'sleep 1; sh .sky-launch/halt.sh' >/dev/null 2>&1"
    sleep 3
}

worker_may_halt() {
    [ $((idle % 60)) -eq 0 ] || return 1
    unheard=$((unheard + 60))
    if ask 0 'test -e .sky-launch/watchdog.idle'; then
        unheard=0
    fi
    [ "$unheard" -ge "$ORPHANED" ]
}

may_halt() {
    [ "$limit" != off ] && [ "$idle" -ge "$limit" ] && [ "$idle" -ge "$grace" ] || return 1
    [ -s "$root/node" ] || return 0
    read -r node <"$root/node"
    if [ "$node" = 0 ]; then
        head_may_halt
    else
        worker_may_halt && wind_down
    fi
}

(umask 077 && mkdir -p "$root") || exit
exec 9>>"$root/watchdog.lock"
flock -n 9 || exit 1
rm -f "$root/halting"
idle=0 unheard=0 grace=$GRACE
while :; do
    setting=${autostop:-off}
    [ ! -s "$root/autostop" ] || read -r setting <"$root/autostop"
    limit=${setting%% *} wait_for=${setting#* }
    if [ -e "$root/ready" ]; then # a launcher has done its part
        rm -f "$root/ready"
        idle=0 grace=0
    fi
    if [ "$limit" = off ] || is_busy; then
        idle=0 unheard=0
    fi
    echo "$idle" >"$root/watchdog.idle"
    if may_halt; then
        exit 0
    fi
    sleep "$TICK" 9>&-
    idle=$((idle + TICK))
done
