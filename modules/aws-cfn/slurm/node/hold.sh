#!/bin/sh
# Keeps a compute node on while something works there outside a job. Slurm counts only jobs as use,
# so each time that work is seen, the node is given a job that does nothing.
node=$(hostname -s)
sample=''
while :; do
    idle_time=$(scontrol show config | awk '$1 == "SuspendTime" { print $3 + 0 }')
    pause=$((${idle_time:-0} / 4))
    sleep $((pause > 60 || idle_time == 0 ? 60 : pause + 1))
    sample=$(echo "$sample" | timeout -k 5 60 sh /usr/local/sbin/sky-slurm-activity $$)
    if [ "${sample%% *}" = working ] && jobs=$(squeue --all --noheader --nodelist="$node") &&
        [ -z "$jobs" ]; then
        sbatch --job-name=background-work --partition="${QUEUE?}" --nodelist="$node" --time=1 \
            --chdir=/ --output=/dev/null --no-requeue --wrap=true >/dev/null
    fi
done
