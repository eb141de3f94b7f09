# shellcheck shell=sh disable=SC2154 # rclone.sh comes first
# Functions that copy and mount buckets on a node, and wait for what was written to them.
#
# Each mount has a folder in $storage/mounts, which holds its definition, cache and log. Most
# functions work on the one that `load` has chosen. A mount is served while its `life` is locked.

MOST_TRIES=6
DIRTY='"Dirty": true'

# load FOLDER
load() {
    folder=$1
    get "$folder/destination"
    destination=$got
    get "$folder/source"
    source=$got
}

absolute() {
    case $1 in
    /*) path=$1 ;;
    *) path=$HOME${1#.} ;;
    esac
}

# make_folder PATH: one that needs root is made for the user, and so is an empty one of root's.
make_folder() {
    mkdir -p -- "$1" 2>/dev/null || as_root mkdir -p -- "$1" || fail "cannot make $1"
    [ -w "$1" ] || [ -n "$(ls -A -- "$1")" ] || as_root chown -- "$(id -u):$(id -g)" "$1"
}

is_served() {
    ! flock -n -s "$folder/life" true
}

is_up() {
    is_served && mountpoint -q -- "$destination"
}

# Runs detached for as long as the mount lasts. However rclone ends, the mount goes with it.
serve() {
    load "$1"
    cd "$folder" || exit
    read -r region cache flags <options
    write_config config "$region"
    read_keys
    if [ "$keys" != launcher ] && grep -qsx user_allow_other /etc/fuse.conf; then
        flags="--allow-other $flags"
    fi
    rm -f control
    trap : TERM INT
    trap '' HUP # until rclone listens for it
    # shellcheck disable=SC2086 # one flag a word
    become_rclone mount "s3:$source/" "$destination" --config config --cache-dir "$folder/cache" \
        --rc --rc-addr unix://control --devname "s3://${source%%/*}" \
        --vfs-cache-mode "$cache" --vfs-cache-max-size 10G --vfs-write-back 1s \
        --vfs-fast-fingerprint --use-server-modtime --dir-cache-time 10s --poll-interval 0 \
        --transfers 8 --file-perms 0777 --umask 022 $flags 2>>log &
    put pid $!
    while ! wait $! && kill -0 $! 2>/dev/null; do :; done
    unmount -z >/dev/null || true
}

unmount() {
    "$storage/bin/fusermount3" -u "$@" -- "$destination" 2>&1
}

# Undoes what bring_up does to the folder under the mount.
unlock_folder() {
    [ ! -d "$destination" ] || chmod u+w -- "$destination" 2>/dev/null || true
}

# Several jobs may find a mount down at once.
bring_up() (
    exec 8>"$folder/up.lock"
    flock 8
    ! is_up || return 0
    provide_fuse
    unmount -z >/dev/null || true
    unlock_folder
    make_folder "$destination"
    [ -z "$(ls -A -- "$destination")" ] ||
        fail "cannot mount s3://$source at $destination, which is not empty"
    read -r region _ <"$folder/options"
    write_config "$folder/config" "$region"
    await_access "$folder/config" "$source"

    flock -w 60 "$folder/life" true || fail "the earlier mount at $destination does not end"
    : >"$folder/log"
    put "$folder/shown" 0
    exec 6<"$destination"
    # The server inherits the lock, so that it counts as running from the start.
    # shellcheck disable=SC2016 # for the inner shell
    (
        flock 7
        setsid -f sh -c '. "$0" && serve "$1"' "$storage/library.sh" "$folder" \
            </dev/null >/dev/null 2>&1 6<&- 8>&-
    ) 7>"$folder/life"
    until is_up; do
        is_served || fail "cannot mount s3://$source at $destination: $(last_error <"$folder/log")"
        sleep 0.05
    done
    # While the bucket is not mounted, as just after a boot, a write must fail, not stay on the disk.
    chmod a-w /proc/self/fd/6 2>/dev/null || true
)

# Mounts, or makes a mount forget its listings, so that a job sees all that was there at its start.
refresh() {
    if is_up; then
        kill -s HUP "$(cat "$folder/pid")"
    else
        bring_up
    fi
}

ask_rclone() (
    cd "$folder" && become_rclone rc --config /dev/null --unix-socket control "$@"
)

# Prints a line for each upload that waits or runs: its tries, its id, and the seconds until the
# next try. Those with most tries come first.
read_queue() {
    queue=$(ask_rclone vfs/queue 2>&1) || fail "the mount of s3://$source does not answer," \
        "and what it has not saved is in $folder/cache: $queue"
    printf '%s\n' "$queue" | awk '
        $1 == "\"id\":" { id = $2 + 0 }
        $1 == "\"tries\":" { tries = $2 + 0 }
        $1 == "\"expiry\":" { seconds = $2 + 0 }
        $1 ~ /^[}],?$/ && id { printf "%d %d %d\n", tries, id, seconds; id = 0 }' | sort -rn
}

# Brings the queue's uploads forward, and fails if S3 keeps refusing one. It counts in $idle how
# often in a row the queue was empty.
tend_queue() {
    queue=$(read_queue)
    idle=$((idle + 1))
    [ -n "$queue" ] || return 0
    idle=0
    while read -r tries id seconds; do
        tries=$((tries - ${earlier_tries:=$tries}))
        [ "$tries" -lt "$MOST_TRIES" ] || fail "cannot save to s3://$source:" \
            "$(last_error <"$folder/log"). The node keeps the files, and goes on trying"
        [ "$seconds" -le 1 ] || [ "$seconds" -le "$tries" ] ||
            ask_rclone vfs/queue-set-expiry "id=$id" expiry=0 >/dev/null 2>&1 || true
    done <<END
$queue
END
}

# Waits for the files that are unsaved now; other jobs may go on writing others. One that stays
# unsaved while nothing is queued is still open somewhere, and goes up when it is closed.
flush() (
    unsaved=$folder/unsaved.$$
    trap 'rm -f "$unsaved" "$unsaved.left"' EXIT
    grep -rlsZF "$DIRTY" "$folder/cache/vfsMeta" >"$unsaved" || true
    [ -s "$unsaved" ] || return 0
    bring_up
    rounds=0 idle=0 earlier_tries=
    while [ -s "$unsaved" ]; do
        rounds=$((rounds + 1))
        [ $((rounds % 150)) != 15 ] ||
            say "waiting for $(tr -cd '\0' <"$unsaved" | wc -c) file(s) to reach s3://$source"
        [ $((rounds % 6)) != 0 ] || tend_queue
        if [ "$idle" -ge 3 ]; then
            say "files in $destination are still open, and reach s3://$source when they are closed"
            return
        fi
        sleep 0.2
        xargs -0 grep -lsZF "$DIRTY" <"$unsaved" >"$unsaved.left" || true
        mv "$unsaved.left" "$unsaved"
    done
)

# A program sees only an error's number, so the job's log gets its cause.
explain_errors() {
    [ -f "$folder/shown" ] || return 0
    read -r shown <"$folder/shown"
    put "$folder/shown" "$(wc -l <"$folder/log")"
    news=$(tail -n "+$((shown + 1))" "$folder/log" | grep -F ERROR) || return 0
    say "s3://$source: $(printf '%s\n' "$news" | last_error)"
    case $news in
    *WriteFileHandle*'--vfs-cache-mode'* | *WriteFileHandle*'Bad file'* | *WriteFileHandle*closed*)
        say "under MOUNT a file is written once, in order, and ends when any process closes it." \
            "Append to it, or use mode: MOUNT_CACHED"
        ;;
    esac
}

finish() {
    flush
    explain_errors
}

# for_each_mount ACTION: one failure does not keep the other mounts from being tended. The action
# gets a shell of its own, as `set -e` would not hold in a subshell whose status is tested.
for_each_mount() {
    outcome=0
    for each in "$storage"/mounts/*/; do
        [ -f "$each/options" ] || continue
        # shellcheck disable=SC2016 # for the inner shell
        sh -c '. "$0"; load "$2"; "$1"' "$storage/library.sh" "$1" "${each%/}" || outcome=1
    done
    return "$outcome"
}

# Ends the mount that a folder defines, if any, without losing a write.
take_down() {
    [ -f "$1/options" ] || return 0
    load "$1"
    flush
    if is_up; then
        said=$(unmount) || fail "cannot take s3://$source off $destination: $said"
    fi
    flock -w 60 "$folder/life" true || fail "the mount at $destination does not end"
    unmount -z >/dev/null || true
    unlock_folder
    rm -rf "$folder"
}

# mount_bucket ID DESTINATION SOURCE REGION CACHE_MODE FLAGS
mount_bucket() (
    place=$storage/mounts/$1
    read_keys
    definition="$keys $*"
    if [ -f "$place/options" ] && get "$place/definition" && [ "$got" = "$definition" ]; then
        return
    fi
    take_down "$place"
    absolute "$2"
    mkdir -p "$place"
    put "$place/definition" "$definition"
    put "$place/destination" "$path"
    put "$place/source" "$3"
    put "$place/options" "$4 $5 $6"
    # One that never worked must not keep later jobs from starting.
    trap 'rm -rf "$place"' EXIT
    load "$place"
    bring_up
    trap - EXIT
)

# copy_bucket ID DESTINATION SOURCE REGION file|folder LAUNCH: once for each launch, so that a start
# does not undo what jobs have changed.
copy_bucket() (
    place=$storage/mounts/$1
    [ "$(cat "$place.copied" 2>/dev/null)" != "$6" ] || return 0
    take_down "$place"
    write_config "$place.config" "$4"
    absolute "$2"
    if [ "$5" = folder ]; then
        await_access "$place.config" "$3"
        make_folder "$path"
        # Names pass through as they are, so a key with .. in it would lead out of the folder.
        draft=$path from=$3/ filter='--exclude={{\.\.(/(?s:.*))?}}'
    else
        await_access "$place.config" "${3%/*}"
        [ -d "${path%/*}/" ] || make_folder "${path%/*}"
        draft=$path from=$3 filter=
        [ -w "${path%/*}/" ] || draft=$place.file
    fi
    said=$(become_rclone copyto "s3:$from" "$draft" --config "$place.config" ${filter:+"$filter"} \
        --transfers 32 --checkers 32 --fast-list --use-server-modtime \
        --local-encoding Slash,Del,Ctl,Dot 2>&1) ||
        fail "cannot copy s3://$3 to $path: $(printf '%s\n' "$said" | last_error)"
    [ "$draft" = "$path" ] || as_root mv -fT -- "$draft" "$path"
    put "$place.copied" "$6"
)
