#!/bin/bash
# Copies descriptor 5 to standard output, with *** in place of each secret.
#
# Standard input has the texts to hide, as quoted words, longest first. Whatever arrives is passed on
# at once, even half a line, but for an end that more bytes could make a secret of. No standard
# filter works that way. Bash cannot hold NUL bytes, so they are left out.
export LC_ALL=C
declare -a secrets
eval "secrets=($(cat))"
exec <&5 5<&-

# Moves to the start of `held` the longest end of `text` with which the secret $1 starts.
hold_back() {
    local first=${1:0:1} before
    local end=${text:${#text} < ${#1} ? 0 : 1 - ${#1}}
    while [[ $end == *"$first"* ]]; do
        before=${end%%"$first"*}
        end=${end:${#before}}
        if [[ $1 == "$end"* ]]; then
            held=$end$held text=${text:0:${#text}-${#end}}
            return
        fi
        end=${end:1}
    done
}

# pass_on [last]
pass_on() {
    held=
    for secret in "${secrets[@]}"; do
        [[ $text != *"$secret"* ]] || text=${text//"$secret"/***}
        [ $# -gt 0 ] || hold_back "$secret"
    done
    printf %s "$text" || exit
}

# dd reads once, and then adds two lines that count what it has read.
counts=$'0+0 records in\n0+0 records out'
held='' reads=0 second=0
while :; do
    { piece=$(dd bs=1M count=1 status=noxfer 2>&1); } 2>/dev/null || exit
    [ "${#piece}" -gt "${#counts}" ] || break
    text=$held${piece:0:${#piece}-${#counts}}
    pass_on
    # Each read costs a process, so a stream of short lines is left to gather.
    reads=$((SECONDS == second ? reads + 1 : 0)) second=$SECONDS
    [ "$reads" -lt 20 ] || [ "${#piece}" -ge 16384 ] || sleep 0.05
done
text=$held
pass_on last
