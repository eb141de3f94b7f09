#!/bin/sh
# One node's part in one phase of a job: step.sh MARK RANK SIZE, as the leader of a new session.
#
# Standard input is SIZE bytes of shell assignments, which set the task's variables and sky_script,
# and then a lifeline: when it closes, whether because the job was cancelled, another rank failed or
# the head was lost, all that the script started is ended. Standard output is the script's output.
set -u

mark=$1
folder=$HOME/.sky-launch/steps/$mark.$2
export SKY_LAUNCH_RANK="$2" SKY_LAUNCH_STEP_FOLDER="$folder"

marked_processes() {
    grep -lsxzF "SKY_LAUNCH_STEP=$folder" /proc/[0-9]*/environ | cut -d / -f 3
}

# Our process group holds those that cleared their environment, and the mark finds those that left
# the group.
end_processes() {
    # shellcheck disable=SC2046 # one word for each process
    kill -s TERM 0 $(marked_processes)
    tries=100
    while [ -n "$(marked_processes)" ] && [ "$tries" -gt 0 ]; do
        tries=$((tries - 1))
        sleep 0.05
    done
    sleep 0.2 # for the last of the output
    rm -rf "$folder"
    # shellcheck disable=SC2046
    kill -s KILL $(marked_processes) 0
}

(umask 077 && mkdir -p "$folder" && head -c "$3" >"$folder/variables") || exit
mkdir -p "$HOME/sky_workdir" && true >"$folder/output" || exit
exec 3<&0 </dev/null

# Output goes through a file, so that a daemon which the script leaves behind neither holds the
# connection open nor dies with it.
(
    trap '' TERM
    tail -c +1 -s 0.02 --pid=$$ -f "$folder/output"
    rm -rf "$folder"
) 2>/dev/null 3<&- &
(
    trap '' TERM
    read -r _ <&3
    end_processes
) 2>/dev/null &
watcher=$!

# Stock .bashrc files do nothing unless the shell is interactive, so an interactive one reads them and
# hands what they define, such as conda's functions, to the shell that runs the script.
# shellcheck disable=SC2016 # bash expands these
SKY_LAUNCH_STEP=$folder bash --login -i +m +H -c '
    exec >>"$SKY_LAUNCH_STEP_FOLDER/output" 2>&1
    for sky_function in $(compgen -A function); do
        case $sky_function in
        __conda* | __mamba* | _module* | [!_]*) export -f -- "$sky_function" 2>/dev/null ;;
        esac
    done
    . "$SKY_LAUNCH_STEP_FOLDER/variables"
    sky_file=$SKY_LAUNCH_STEP_FOLDER/$sky_phase
    command rm -f "$SKY_LAUNCH_STEP_FOLDER/variables"
    printf %s "$sky_script" >|"$sky_file"
    unset SKY_LAUNCH_RANK SKY_LAUNCH_STEP_FOLDER
    cd "$HOME/sky_workdir" && exec bash "$sky_file"
' >/dev/null 2>&1 3<&-
code=$?
kill -s KILL "$watcher"
exit "$code"
