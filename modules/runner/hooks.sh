#!/bin/sh
# Runs the hooks that modules have left on this node: hooks.sh ready|before|after [NAME...]
# Without names it runs all. It stops at the first that fails.
set -u
cd || exit
stage=$1
shift

if [ $# -eq 0 ]; then
    set -- .sky-launch/hooks/*."$stage"
else
    for name; do
        set -- "$@" ".sky-launch/hooks/$name.$stage"
        shift
    done
fi

# The launcher and a boot may both make the node ready.
if [ "$stage" = ready ]; then
    exec 9>>.sky-launch/hooks.lock
    flock 9
fi
for hook; do
    [ ! -f "$hook" ] || sh "$hook" </dev/null 9>&- || exit 1
done
