#!/bin/sh
# Functions that make a node ready. The launcher sends this file, and then calls of them with quoted
# arguments, to a shell's standard input, so that nothing it sends appears in a process list.
set -eu
root=$HOME/.sky-launch

# put NAME CONTENT: replaces a file of ours, leaving the old one to any shell that is reading it.
put() {
    (umask 077 && mkdir -p "$(dirname "$root/$1")" && printf %s "$2" >"$root/$1.$$")
    mv "$root/$1.$$" "$root/$1"
}

# sshd is up before a node's boot scripts have run. Fails, with the end of their output, if one did.
await_boot() {
    [ -s /var/lib/cloud/instance/user-data.txt ] && command -v cloud-init >/dev/null || return 0
    case $(sudo -n cloud-init status --wait 2>/dev/null) in
    *'status: error'*)
        sudo -n grep -v 'Cloud-init v\.' /var/log/cloud-init-output.log | tail -n 4 >&2
        return 1
        ;;
    esac
}

# Prints the public half of the key with which the head reaches the other nodes.
head_key() {
    (
        flock 9
        [ -f "$root/key.pub" ] || {
            rm -f "$root/key"
            ssh-keygen -q -t ed25519 -N '' -C sky-launch-head -f "$root/key"
        }
    ) 9>"$root/key.lock"
    cat "$root/key.pub"
}

# admit_key KEY
admit_key() {
    (umask 077 && mkdir -p "$HOME/.ssh" && touch "$HOME/.ssh/authorized_keys")
    grep -qxF "$1" "$HOME/.ssh/authorized_keys" || printf '\n%s\n' "$1" >>"$HOME/.ssh/authorized_keys"
}

# make_folder PATH: one that needs root is made for the user. One that exists keeps its owner.
make_folder() {
    mkdir -p -- "$1" 2>/dev/null && return
    case $1 in
    /*) sudo -n mkdir -p -- "$1" && sudo -n chown -- "$(id -u):$(id -g)" "$1" ;;
    *) mkdir -p -- "$1" ;;
    esac
}

# place_file STAGED PATH: moves a copied file to a folder that may be root's.
place_file() {
    case $2 in
    /*) mv -fT -- "$1" "$2" 2>/dev/null || sudo -n mv -fT -- "$1" "$2" ;;
    *) mv -fT -- "$1" "$2" ;;
    esac
}
