# shellcheck shell=sh
# What the bed's three commands share: the cache folder and the way to become root.

cache=${SKY_LAUNCH_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sky-launch-tests}
case $cache in
/*) ;;
*) cache=$PWD/$cache ;;
esac

say() {
    printf '%s: %s\n' "$0" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# Prints a short digest of standard input.
digest() {
    sha256sum | cut -c 1-12
}

# Runs "BUILD FOLDER" unless FOLDER is complete. One caller builds while the others wait, and the
# stamp comes last, so BUILD must expect the remains of an interrupted run.
build_once() { # FOLDER BUILD
    [ -e "$1/.complete" ] && return
    mkdir -p "$cache"
    exec 9>"$1.lock"
    flock 9
    if [ ! -e "$1/.complete" ]; then
        "$2" "$1" >&2 9>&-
        : >"$1/.complete"
    fi
    exec 9>&-
}

# Succeeds if this user can be root over a whole range of user ids, as the nodes' files need.
has_id_range() {
    [ "$(id -u)" = 0 ] || unshare --map-auto --map-root-user true 2>/dev/null
}
