/* Running commands on nodes and copying files to them, all nodes at once. */
#include "core/cluster/transport.h"

#include <sky/output.h>

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* What ssh, and a command prefix, exit with when the node itself was not reached. */
#define EXIT_UNREACHED 255

#define SECONDS_TO_BOOT 600
#define SECONDS_TO_ACCEPT_KEY 120

sky_status sky_node_command(sky_call *call, const sky_cluster *cluster, size_t rank,
                            const char *command, sky_process *process)
{
    sky_list words;
    SKY_TRY(transport_prefix(call, cluster, rank, false, &words));
    sky_list_add(&words, command);
    process->argv = words.items;
    return SKY_SUCCESS;
}

sky_status sky_node_result(sky_call *call, const sky_cluster *cluster, size_t rank,
                           const sky_process *process, const char *doing)
{
    if (process->exit_code == 0) {
        return SKY_SUCCESS;
    }
    bool unreached = process->exit_code == EXIT_UNREACHED || process->timed_out;
    return sky_fail(call, unreached ? SKY_UNAVAILABLE : SKY_ERROR,
                    "cannot %s on node %zu of %s: %s%s", doing, rank, cluster->name,
                    sky_process_problem(call, process),
                    unreached ? "\n`sky-launch status -r` asks whether it still runs, and "
                                "`sky-launch start` lets you in again if your address has changed."
                              : "");
}

static sky_status run_on_all(sky_call *call, const sky_cluster *cluster, sky_process *processes,
                             const char *doing)
{
    SKY_TRY(sky_run(call, processes, cluster->num_nodes));
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        SKY_TRY(sky_node_result(call, cluster, rank, &processes[rank], doing));
    }
    return SKY_SUCCESS;
}

sky_status sky_nodes_run(sky_call *call, const sky_cluster *cluster, const char *command,
                         const char *input, const char *doing)
{
    SKY_SCRATCH(scratch, call);
    sky_process *processes = SKY_NEW(scratch, sky_process, cluster->num_nodes);
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        processes[rank] = (sky_process){.input = input, .input_size = input ? strlen(input) : 0};
        SKY_TRY(sky_node_command(scratch, cluster, rank, command, &processes[rank]));
    }
    return run_on_all(scratch, cluster, processes, doing);
}

struct waiting {
    size_t *ranks; /* of the nodes that have not answered */
    size_t count;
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

/* Of a connection that it keeps, ssh throws the proxy's errors away, and a probe needs them. */
static sky_status make_probe(sky_call *call, const sky_cluster *cluster, size_t rank,
                             sky_process *probe)
{
    *probe = (sky_process){.timeout = 90};
    SKY_TRY(sky_node_command(call, cluster, rank, "true", probe));
    if (sky_get_text(ssh_of(cluster, rank), "proxy_command") != NULL &&
        sky_equal(probe->argv[0], "ssh")) {
        sky_list words = sky_list_new(call);
        SKY_LIST_ADD(&words, "ssh", "-oControlPersist=no");
        sky_list_add_all(&words, probe->argv + 1);
        probe->argv = words.items;
    }
    return SKY_SUCCESS;
}

static sky_status probe_once(sky_call *call, const sky_cluster *cluster, struct waiting *waiting)
{
    SKY_SCRATCH(scratch, call);
    sky_process *probes = SKY_NEW(scratch, sky_process, waiting->count);
    for (size_t index = 0; index < waiting->count; index++) {
        SKY_TRY(make_probe(scratch, cluster, waiting->ranks[index], &probes[index]));
    }
    SKY_TRY(sky_run(scratch, probes, waiting->count));

    size_t left = 0;
    for (size_t index = 0; index < waiting->count; index++) {
        size_t rank = waiting->ranks[index];
        if (probes[index].exit_code == 0) {
            continue;
        }
        if (is_hopeless(scratch, waiting, ssh_of(cluster, rank), &probes[index])) {
            return sky_node_result(scratch, cluster, rank, &probes[index], "log in");
        }
        sky_trace(call, "node %zu: %s", rank, sky_process_problem(scratch, &probes[index]));
        waiting->ranks[left++] = rank;
    }
    waiting->count = left;
    return SKY_SUCCESS;
}

sky_status sky_nodes_wait(sky_call *call, const sky_cluster *cluster)
{
    struct waiting waiting = {
        .ranks = SKY_NEW(call, size_t, cluster->num_nodes),
        .count = cluster->num_nodes,
        .start = sky_clock(),
    };
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        waiting.ranks[rank] = rank;
    }
    for (;;) {
        SKY_TRY(probe_once(call, cluster, &waiting));
        if (waiting.count == 0) {
            return SKY_SUCCESS;
        }
        sky_progress(call, "Waiting for SSH: %zu of %zu nodes answer",
                     cluster->num_nodes - waiting.count, cluster->num_nodes);
        double pause = 0.05 + (sky_clock() - waiting.start) / 10;
        SKY_TRY(sky_sleep(call, pause < 2 ? pause : 2));
    }
}

/* rsync splits its -e itself: quotes group, a doubled quote is one, and a backslash is plain. It
 * then adds a host and the words of the far command, which this turns into one last argument. */
static const char *remote_shell(sky_call *call, const sky_list *prefix)
{
    sky_buffer script = sky_buffer_new(call);
    sky_buffer_add(&script, "shift; exec");
    for (size_t index = 0; index < prefix->count; index++) {
        sky_buffer_format(&script, " %s", sky_shell_quote(call, prefix->items[index]));
    }
    sky_buffer_add(&script, " \"$*\"");

    sky_buffer shell = sky_buffer_new(call);
    sky_buffer_add(&shell, "sh -c '");
    for (const char *letter = script.data; *letter != '\0'; letter++) {
        sky_buffer_add_bytes(&shell, *letter == '\'' ? "''" : letter, *letter == '\'' ? 2 : 1);
    }
    sky_buffer_add(&shell, "' sh");
    return shell.data;
}

sky_status sky_nodes_copy(sky_call *call, const sky_cluster *cluster, const sky_transfer *transfer)
{
    SKY_SCRATCH(scratch, call);
    struct stat facts;
    bool folder = stat(transfer->source, &facts) == 0 && S_ISDIR(facts.st_mode);
    sky_buffer rules = sky_buffer_new(scratch);
    for (size_t index = 0; transfer->filters != NULL && index < transfer->filters->count; index++) {
        const char *rule = transfer->filters->items[index];
        sky_buffer_add_bytes(&rules, rule, strlen(rule) + 1);
    }

    sky_process *copies = SKY_NEW(scratch, sky_process, cluster->num_nodes);
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        sky_list prefix;
        SKY_TRY(transport_prefix(scratch, cluster, rank, false, &prefix));
        sky_list words = sky_list_new(scratch);
        SKY_LIST_ADD(&words, "rsync", folder ? "-rlpt" : "-Lpt", "--protect-args",
                     "--modify-window=-1", "--from0", "--filter=merge -", "-e",
                     remote_shell(scratch, &prefix), "--",
                     sky_format(scratch, "%s%s", transfer->source, folder ? "/" : ""),
                     sky_format(scratch, "node:%s%s", transfer->destination[0] == '/' ? "" : "./",
                                transfer->destination));
        copies[rank] =
            (sky_process){.argv = words.items, .input = rules.data, .input_size = rules.size};
    }
    return run_on_all(scratch, cluster, copies, sky_format(scratch, "copy %s", transfer->source));
}
