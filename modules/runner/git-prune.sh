#!/bin/sh
# On a node, before a commit is copied: removes the files of the last one that this one lacks.
# Both lists are git's, so they are sorted by bytes and each name ends in a NUL.
set -eu
old=$HOME/sky_workdir/.git/sky-launch-files
new=$HOME/.sky-launch/git-files
[ -f "$old" ] || exit 0
cd "$HOME/sky_workdir"

dropped() {
    LC_ALL=C comm -z -23 "$old" "$new"
}

# A submodule's folder, and a folder that holds a job's own files, stay.
dropped | xargs -0 -r rm -f -- 2>/dev/null || true
dropped | xargs -0 -r dirname -z -- | xargs -0 -r rmdir -p -- 2>/dev/null || true
