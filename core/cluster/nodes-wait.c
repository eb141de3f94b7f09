/* Reaching nodes that may still be booting. */
#include "core/cluster/transport.h"

#include "core/base/process.h"

#include <sky/output.h>

#include <math.h>
#include <string.h>

#define SECONDS_TO_BOOT 600
#define SECONDS_TO_ACCEPT_KEY 120

struct waiting {
    const sky_cluster *cluster;
    const sky_process *processes;
    size_t count;     /* of the nodes that have not answered */
    double next_news; /* when to say how many have; 0 until one has refused */
    double start;
    double refused_since; /* when a node first turned our key down; 0 if none has */
};

/* sshd may be up before the key is installed, so a refusal is believed only after a while. */
static bool is_hopeless(sky_call *call, struct waiting *waiting, const json_t *ssh,
                        const sky_process *probe)
{
    const char *problem = probe->errors.data;
    sky_list signs = sky_json_texts(call, json_object_get(ssh, "hopeless"));
    SKY_LIST_ADD(&signs, "Host key verification", "bad configuration option");
    for (const char **sign = signs.items; *sign != NULL; sign++) {
        if (strstr(problem, *sign) != NULL) {
            return true;
        }
    }
    if (strstr(problem, "Permission denied") != NULL && waiting->refused_since == 0) {
        waiting->refused_since = sky_clock();
    }
    return !sky_equal(probe->argv[0], "ssh") || sky_clock() - waiting->start > SECONDS_TO_BOOT ||
           (strstr(problem, "Permission denied") != NULL &&
            sky_clock() - waiting->refused_since > SECONDS_TO_ACCEPT_KEY);
}

static const json_t *ssh_of(const sky_cluster *cluster, size_t rank)
{
    return json_object_get(json_array_get(cluster->nodes, rank), "ssh");
}

/* Of a connection that it keeps, ssh throws the proxy's errors away, and they are needed here. */
static void keep_proxy_errors(sky_call *call, const json_t *ssh, sky_process *process)
{
    if (sky_get_text(ssh, "proxy_command") != NULL && sky_equal(process->argv[0], "ssh")) {
        sky_list words = sky_list_new(call);
        SKY_LIST_ADD(&words, "ssh", "-oControlPersist=no");
        sky_list_add_all(&words, process->argv + 1);
        process->argv = words.items;
    }
}

static sky_status judge_attempt(sky_call *call, void *context, size_t rank, double *pause)
{
    struct waiting *waiting = context;
    const sky_cluster *cluster = waiting->cluster;
    const sky_process *attempt = &waiting->processes[rank];
    if (attempt->exit_code != EXIT_UNREACHED || attempt->timed_out) {
        waiting->count--;
    } else if (is_hopeless(call, waiting, ssh_of(cluster, rank), attempt)) {
        return sky_node_result(call, cluster, rank, attempt, "log in");
    } else {
        sky_trace(call, "node %zu: %s", rank, sky_process_problem(call, attempt));
        /* Each attempt takes about 10 ms of this machine's time. */
        *pause = fmin(2, 0.01 * (double)waiting->count + (sky_clock() - waiting->start) / 25);
        waiting->next_news = fmax(waiting->next_news, waiting->start);
    }
    if (waiting->next_news > 0 && sky_clock() >= waiting->next_news && waiting->count > 0) {
        waiting->next_news = sky_clock() + 1;
        size_t all = cluster->num_nodes;
        sky_progress(
            call, "Waiting for SSH and for the boot to end%s",
            all > 1 ? sky_format(call, ": %zu of %zu nodes are ready", all - waiting->count, all)
                    : "");
    }
    return SKY_SUCCESS;
}

sky_status sky_nodes_run_once_up(sky_call *call, const sky_cluster *cluster, sky_process *processes)
{
    struct waiting waiting = {
        .cluster = cluster,
        .processes = processes,
        .count = cluster->num_nodes,
        .start = sky_clock(),
    };
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        keep_proxy_errors(call, ssh_of(cluster, rank), &processes[rank]);
    }
    return run_with_retries(call, processes, cluster->num_nodes, judge_attempt, &waiting);
}

sky_status sky_nodes_wait(sky_call *call, const sky_cluster *cluster)
{
    SKY_SCRATCH(scratch, call);
    sky_process *probes = SKY_NEW(scratch, sky_process, cluster->num_nodes);
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        probes[rank].timeout = 90;
        SKY_TRY(sky_node_command(scratch, cluster, rank, "true", &probes[rank]));
    }
    SKY_TRY(sky_nodes_run_once_up(scratch, cluster, probes));
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        SKY_TRY(sky_node_result(scratch, cluster, rank, &probes[rank], "log in"));
    }
    return SKY_SUCCESS;
}
