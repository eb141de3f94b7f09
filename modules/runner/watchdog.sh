#!/bin/sh
# Exits with 0 once this node should halt for being idle. It needs no credentials and no launcher.
#
# `autostop` holds "SECONDS WAIT_FOR", or "off". Until there is such a file, $autostop stands for it.
# The head decides for the whole cluster, and halts the others first. A node that has lost its head,
# or was never told of one, decides for itself.
#
# It must work on a full disk, and with its files deleted or damaged: boot.sh keeps spare copies.
set -u
root=$HOME/.sky-launch
spare=/var/lib/sky-launch/spare
[ -z "${SKY_LAUNCH_NODE-}" ] || spare=$HOME.spare
TICK=5
GRACE=600     # after a boot, for the launcher to get here
ORPHANED=300  # how long nodes wait for each other's answer
# Its last words keep the login that runs it from counting as one.
WIND_DOWN='[ ! -f .sky-launch/wind-down.sh ] ||
    timeout -k 5 7500 sh .sky-launch/wind-down.sh 3600 idle >>.sky-launch/hooks.log 2>&1 # .sky-launch/watchdog.'

restore() {
    [ -d "$root" ] || mkdir -m 700 "$root"
    for file in "$spare"/*; do
        [ ! -s "$file" ] || [ -s "$root/${file##*/}" ] || cp -p "$file" "$root"
    done
    [ -e "$root/watchdog.lock" ] || lock
}

lock() {
    ! command exec 9>>"$root/watchdog.lock" || flock -n 9 || exit 1
}

# read_setting FILE: a file that makes no sense changes nothing.
read_setting() {
    read -r seconds what 2>/dev/null <"$1" || return
    case $seconds/$what in
    *[!0-9]*/?* | /*) return 1 ;;
    off/ | */jobs | */jobs_and_ssh | */none) limit=$seconds wait_for=$what ;;
    *) return 1 ;;
    esac
}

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

# A job holds the lock, unless that has been deleted under it.
has_job() {
    flock -n -E 9 "$root/busy" true
    [ $? -eq 9 ] || grep -qsxzF "$root/drive.sh" /proc/[0-9]*/cmdline
}

is_busy() {
    [ "$wait_for" != none ] || return 1
    if [ -e "$root/active" ]; then
        rm -f "$root/active"
        return
    fi
    ! has_job || return 0
    for pid in $(sessions); do
        case $(tr '\0' ' ' 2>/dev/null <"/proc/$pid/cmdline") in
        '' | *.sky-launch/watchdog.*) ;;
        *'rsync --server'* | *'sh -s '*) return 0 ;; # the launcher's
        *) [ "$wait_for" = jobs ] || return 0 ;;
        esac
    done
    return 1
}

# Looks at the processes as the node becomes idle, and then once a minute. A machine that is too
# slow to answer is probably at work, but errors keep it for five minutes at most.
is_working() {
    script=$spare/activity.sh
    [ -s "$script" ] || script=$root/activity.sh
    [ "$wait_for" != none ] && [ "$idle" -gt 0 ] && [ -s "$script" ] || return 1
    if [ "$idle" -eq "$TICK" ]; then
        sample=
    elif [ $((idle % 60)) -ne 0 ]; then
        return 1
    fi
    if sample=$(echo "$sample" | timeout -k 5 60 sh "$script" $$ 9>&-); then
        failures=0
        [ "${sample%% *}" = working ]
    else
        [ "$idle" -gt "$TICK" ] && [ $((failures += 1)) -le 5 ]
    fi
}

# ask NODE COMMAND [SECONDS]
ask() {
    timeout "${3:-30}" sh "$root/peer.sh" "$1" "$2" </dev/null 2>/dev/null 9>&-
}

ask_workers() {
    for worker in $(seq "$workers"); do
        ask "$worker" "$@" &
    done
    wait
}

# A worker that does not answer may be at work, so it is waited for, but not for ever.
workers_are_idle() {
    asked=$(date +%s)
    # shellcheck disable=SC2016,SC2046 # for the worker's shell; numbers
    set -- $(ask_workers 'echo idle=$(find .sky-launch/watchdog.idle -mmin -5 -exec cat {} +)' |
        sed -n 's/.*idle=\([0-9][0-9]*\)$/\1/p' | sort -n)
    [ $# -lt "$workers" ] && unheard=$((unheard + TICK + $(date +%s) - asked)) || unheard=0
    [ "${1:-$limit}" -ge "$limit" ] && { [ "$unheard" -eq 0 ] || [ "$unheard" -ge "$ORPHANED" ]; }
}

wind_down() {
    (cd && sh -c "$WIND_DOWN") </dev/null 9>&- || true
}

head_may_halt() {
    workers=$(grep -c '' "$root/peers")
    workers=$((workers > 0 ? workers - 1 : 0))
    workers_are_idle || return 1
    # A job that comes from here on is refused, not lost. One that came before is seen.
    echo "$boot" >"$root/halting"
    [ -e "$root/halting" ] && marked=true || marked=false
    if [ "$wait_for" != none ] && { has_job || [ -e "$root/ready" ]; }; then
        rm -f "$root/halting"
        return 1
    fi
    wind_down &
    ask_workers "$WIND_DOWN" 7600
    if { $marked && [ ! -e "$root/halting" ]; } || is_busy; then # somebody has come meanwhile
        rm -f "$root/halting"
        idle=0
        return 1
    fi
    [ "$workers" -gt 0 ] || return 0
    ask_workers "setsid -f sh -c 'sleep 1; sh .sky-launch/halt.sh' >/dev/null 2>&1"
    sleep 3
}

worker_may_halt() {
    [ $((idle % 60)) -eq 0 ] || return 1
    unheard=$((unheard + 60))
    if ask 0 'test -e .sky-launch/watchdog.idle'; then
        unheard=0
    fi
    [ "$unheard" -ge "$ORPHANED" ] && wind_down
}

may_halt() {
    [ "$limit" != off ] && [ "$idle" -ge "$limit" ] && [ "$idle" -ge "$grace" ] || return 1
    [ -s "$root/node" ] || return 0
    if grep -qx 0 "$root/node"; then
        head_may_halt
    else
        worker_may_halt
    fi
}

restore
lock
read -r boot </proc/sys/kernel/random/boot_id
grep -qsx "$boot" "$root/halting" || rm -f "$root/halting"
grep -qsx "$boot" "$root/begun" && grace=0 || grace=$GRACE
setting=${autostop:-off}
limit=${setting%% *} wait_for=${setting#* } idle=0 unheard=0 failures=0 sample=
while :; do
    restore
    read_setting "$root/autostop" || read_setting "$spare/autostop"
    if [ -e "$root/ready" ] && rm -f "$root/ready"; then # a launcher has done its part
        echo "$boot" >"$root/begun"
        idle=0 grace=0
    fi
    if [ "$limit" = off ] || is_busy || is_working; then
        idle=0 unheard=0
        [ ! -e "$root/halting" ] || rm -f "$root/halting"
    fi
    printf '%09d\n' "$idle" 1<>"$root/watchdog.idle" # in place, which needs no room
    if may_halt; then
        exit 0
    fi
    sleep "$TICK" 9>&-
    idle=$((idle + TICK))
done
