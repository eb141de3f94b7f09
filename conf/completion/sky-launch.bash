# shellcheck shell=bash
# Completion of sky-launch for bash. Where the command has nothing to offer, files are offered.

_sky_launch() {
    mapfile -t COMPREPLY < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
}

complete -o default -F _sky_launch sky-launch
