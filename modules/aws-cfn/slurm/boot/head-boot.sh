# shellcheck shell=bash
# The head's user data: gets head.sh from the stack, runs it, and tells the stack how that went.

tell_stack() { # STATUS REASON
    python3 -c 'import json, sys
print(json.dumps(dict(Status=sys.argv[1], Reason=sys.argv[2][:1000], UniqueId="head", Data="")))' \
        "$@" | curl -fsS --retry 5 -X PUT -H Content-Type: --data-binary @- "${signal?}"
}

give_up() {
    tell_stack FAILURE "the head: $1"
}

trap on_exit EXIT
say "letting ${login?} in"
echo "${key?}" | runuser -u "$login" -- sh -c 'umask 77 && mkdir -p ~/.ssh && cat >>~/.ssh/authorized_keys'
say "fetching the head's programs from the stack"
/opt/sky-launch/python -c "${program?}" "${region?}" "${stack?}"
# shellcheck source=/dev/null
. "${programs?}/head.sh"
tell_stack SUCCESS booted
