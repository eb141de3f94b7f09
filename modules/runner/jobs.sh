#!/bin/sh
# The jobs of a cluster, on its head: jobs.sh submit|drive|list|follow|cancel ARGUMENT...
#
# There is no daemon. A job is a folder, jobs/ID, and a driver process that holds its `lock` until the
# job has ended. In the folder:
#
#   name, submitted, status, cause    one line each
#   PHASE.nodes, PHASE.variables      for setup and run; the second holds secrets, and goes at the end
#   MARK.PHASE.RANK.log               each node's output
#   events                            a pipe, on which the driver hears "RANK CODE" or "cancel"
set -u
root=$HOME/.sky-launch

# set_line NAME TEXT
set_line() {
    printf '%s\n' "$2" >"$job/$1.new" && mv "$job/$1.new" "$job/$1"
}

# peer_ssh USER ADDRESS ID COMMAND
peer_ssh() {
    exec ssh -T -F /dev/null -i .sky-launch/key -o IdentitiesOnly=yes -o BatchMode=yes \
        -o UserKnownHostsFile=.sky-launch/known_hosts -o StrictHostKeyChecking=accept-new \
        -o HostKeyAlias="$3" -o LogLevel=ERROR -o ConnectTimeout=20 -o ConnectionAttempts=3 \
        -o ServerAliveInterval=15 -o ServerAliveCountMax=8 -o ControlMaster=auto \
        -o ControlPath=.sky-launch/%C -o ControlPersist=60 -l "$1" -- "$2" "$4"
}

# on_node RANK COMMAND: peers/RANK holds the quoted words that run a command there.
on_node() {
    (eval "$(cat "$root/peers/$1") \"\$2\"")
}

# start_rank PHASE RANK: reports on the events pipe once the rank has ended and its output is stored.
start_rank() {
    size=$(wc -c <"$job/$1.variables")
    cat "$job/$1.variables" - <&7 | {
        on_node "$2" "exec sh .sky-launch/step.sh $mark.$1 $2 $size" 2>&1
        echo $? >"$job/$1.$2.code"
    } | {
        cat >>"$job/$mark.$1.$2.log"
        echo "$2 $(cat "$job/$1.$2.code")" >&6
    }
}

# run_phase PHASE STATUS_ON_FAILURE: the first rank to fail, or a cancellation, ends all the others.
run_phase() {
    read -r left <"$job/$1.nodes"
    mkfifo "$job/$1.lifeline"
    # shellcheck disable=SC2094 # both ends of a pipe
    exec 8<>"$job/$1.lifeline" 7<"$job/$1.lifeline"
    for rank in $(seq 0 $((left - 1))); do
        (exec 8>&- 9>&- && start_rank "$1" "$rank") &
    done

    outcome=
    while [ "$left" -gt 0 ] && read -r rank code <&6; do
        [ "$rank" = cancel ] || left=$((left - 1))
        if [ -n "$outcome" ] || [ "$code" = 0 ]; then
            continue
        elif [ "$rank" = cancel ]; then
            outcome=CANCELLED
        elif [ "$code" = 255 ] && [ "$rank" != 0 ]; then
            outcome=$2
            set_line cause "$1 ended with code 255 on node $rank, or the node was lost"
        else
            outcome=$2
            set_line cause "$1 ended with code $code on node $rank"
        fi
        exec 8>&-
    done
    exec 8>&- 7<&-
    [ -z "$outcome" ]
}

drive() {
    job=$root/jobs/$1
    read -r mark <"$job/mark"
    outcome=
    if [ -f "$job/setup.nodes" ]; then
        set_line status SETTING_UP
        run_phase setup FAILED_SETUP
    fi
    if [ -z "$outcome" ] && [ -f "$job/run.nodes" ]; then
        set_line status RUNNING
        run_phase run FAILED
    fi
    rm -f "$job"/*.variables "$job"/*.lifeline "$job"/*.code
    set_line status "${outcome:-SUCCEEDED}"
}

# submit MARK: turns staged/MARK into the next job, starts its driver and prints its id.
submit() {
    job=$root/staged/$1
    for phase in setup run; do
        [ -f "$job/$phase.nodes" ] || continue
        for rank in $(seq 0 $(($(cat "$job/$phase.nodes") - 1))); do
            true >"$job/$1.$phase.$rank.log" || exit
        done
    done
    set_line mark "$1" && set_line submitted "$(date +%s)" && set_line status PENDING &&
        mkfifo "$job/events" && mkdir -p "$root/jobs" || exit
    exec 9>"$job/lock" 6<>"$job/events" 5>>"$root/jobs.lock"
    flock 9 && flock 5 || exit
    id=$(($(last_id) + 1))
    mv "$job" "$root/jobs/$id" || exit
    exec 5>&-
    setsid -f sh "$root/jobs.sh" drive "$id" </dev/null >"$root/jobs/$id/driver.log" 2>&1
    echo "job $id"
}

all_ids() {
    [ ! -d "$root/jobs" ] || find "$root/jobs" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -n
}

last_id() {
    { echo 0 && all_ids; } | tail -n 1
}

# choose ID|last: sets id and job, or exits with the code for a job that is not found.
choose() {
    id=$1
    [ "$id" != last ] || id=$(last_id)
    job=$root/jobs/$id
    [ -d "$job" ] || exit 102
}

is_driven() {
    ! flock -s -n "$job/lock" true
}

# A job without a driver has ended, whatever its folder says.
describe() {
    if ! is_driven && grep -qxE 'PENDING|SETTING_UP|RUNNING' "$job/status"; then
        rm -f "$job"/*.variables
        set_line cause "the head node was stopped, or the job's driver was killed"
        set_line status FAILED
    fi
    printf 'job\t%s\t%s\t%s\t-%s\t-%s\n' "$id" "$(cat "$job/status")" "$(cat "$job/submitted")" \
        "$(cat "$job/name")" "$(cat "$job/cause" 2>/dev/null)"
}

# list [ID|last]...
list() {
    # shellcheck disable=SC2046 # one word for each job
    [ $# -gt 0 ] || set -- $(all_ids)
    for each; do
        choose "$each"
        describe
    done
}

# follow ID|last LINES yes|no: the job's mark, and then its logs, each piece under tail's header.
follow() {
    choose "$1"
    lines=$2
    waits=$3
    read -r mark <"$job/mark"
    echo "mark $mark $id"
    cd "$job" || exit
    # shellcheck disable=SC2046 # the names are our own
    set -- $(for phase in setup run; do find . -name "$mark.$phase.*.log" -printf '%f\n' | sort -V; done)
    [ $# -gt 0 ] || set -- /dev/null
    if [ "$waits" = yes ] && is_driven; then
        flock -s lock true </dev/null >/dev/null 2>&1 &
        tail -v -n "$lines" -s 0.02 --pid=$! -f "$@"
    else
        tail -v -n "$lines" "$@"
    fi
}

# cancel [ID|last]...: lists the jobs that it has cancelled, once they have ended.
cancel() {
    # shellcheck disable=SC2046
    [ $# -gt 0 ] || set -- $(all_ids)
    for each; do
        choose "$each"
    done
    cancelled=
    for each; do
        choose "$each"
        if is_driven; then
            echo "cancel -" 1<>"$job/events"
            cancelled="$cancelled $id"
        fi
    done
    for each in $cancelled; do
        flock -s "$root/jobs/$each/lock" true
        list "$each"
    done
}

cd || exit
case $1 in
submit | drive | list | follow | cancel) "$@" ;;
*) exit 2 ;;
esac
