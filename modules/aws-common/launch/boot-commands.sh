#!/bin/bash
# Comes before the user's boot commands. Like cloud-init's runcmd they go on after one has failed,
# but the script then fails, and names it. It may have been started before the proxy was set.
set -a
# shellcheck source=/dev/null
. /etc/environment
set +a
sky_failed=()
trap 'sky_failed+=("$BASH_COMMAND")' ERR
trap '[ -z "${sky_failed[*]}" ] || { printf "This failed: %s\n" "${sky_failed[@]}" && exit 1; }' EXIT
