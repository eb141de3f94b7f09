/* Making nodes ready for jobs. */
#include "runner.h"

#include <string.h>

#define BOOT_SECONDS 3600

static const char node_functions[] = {
#include "node.sh.inc"
};
static const char jobs_script[] = {
#include "jobs.sh.inc"
};
static const char step_script[] = {
#include "step.sh.inc"
};

static const char fetch_script[] = {
#include "fetch.sh.inc"
};
static const char gpus_script[] = {
#include "gpus.sh.inc"
};

static const char *quote_all(sky_call *call, const char *const *words)
{
    sky_list quoted = sky_list_new(call);
    for (; *words != NULL; words++) {
        sky_list_add(&quoted, sky_shell_quote(call, *words));
    }
    return sky_join(&quoted, " ");
}

sky_buffer script_new(sky_call *call)
{
    sky_buffer script = sky_buffer_new(call);
    sky_buffer_add(&script, node_functions);
    return script;
}

void script_add(sky_buffer *script, const char *const *words)
{
    sky_buffer_format(script, "%s </dev/null\n", quote_all(script->call, words));
}

sky_status script_run_on_head(sky_call *call, const sky_cluster *cluster, const sky_buffer *script,
                              const char *doing, sky_process *process)
{
    *process = (sky_process){.input = script->data, .input_size = script->size};
    SKY_TRY(sky_node_command(call, cluster, 0, "sh -s", process));
    SKY_TRY(sky_run(call, process, 1));
    return sky_node_result(call, cluster, 0, process, doing);
}

/* The words with which the head runs a command on a node; see on_node in jobs.sh. */
static sky_list peer_words(sky_call *call, const json_t *node, size_t rank)
{
    sky_list words = sky_list_new(call);
    sky_list prefix = sky_json_texts(call, json_object_get(node, "command"));
    if (rank == 0) {
        SKY_LIST_ADD(&words, "sh", "-c");
    } else if (prefix.count > 0) {
        words = prefix;
    } else {
        SKY_LIST_ADD(&words, "peer_ssh", sky_get_text(json_object_get(node, "ssh"), "user"),
                     sky_get_text(node, "private_ip"), sky_get_text(node, "id"));
    }
    return words;
}

/* A node's login scripts may print what they like before the key. */
static sky_status find_key(sky_call *call, const sky_process *process, const char **key)
{
    sky_list lines = sky_split(call, process->output.data, "\n");
    *key = lines.count > 0 ? strstr(lines.items[lines.count - 1], "ssh-ed25519 ") : NULL;
    return *key != NULL ? SKY_SUCCESS : sky_fail(call, SKY_ERROR, "the head node made no SSH key");
}

/* A boot script that fails is the node's own error, which nobody else would show. */
static sky_status await_boot(sky_call *call, const sky_cluster *cluster)
{
    sky_buffer script = script_new(call);
    SCRIPT_ADD(&script, "await_boot");
    sky_process *waits = SKY_NEW(call, sky_process, cluster->num_nodes);
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        waits[rank] =
            (sky_process){.input = script.data, .input_size = script.size, .timeout = BOOT_SECONDS};
        SKY_TRY(sky_node_command(call, cluster, rank, "sh -s", &waits[rank]));
    }
    SKY_TRY(sky_run(call, waits, cluster->num_nodes));
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        if (waits[rank].exit_code == 1) {
            sky_warn(call, "a boot script failed on node %zu:\n  %s", rank,
                     sky_process_problem(call, &waits[rank]));
        } else {
            SKY_TRY(
                sky_node_result(call, cluster, rank, &waits[rank], "wait for the boot scripts"));
        }
    }
    return SKY_SUCCESS;
}

sky_status runner_install(sky_call *call, const sky_cluster *cluster)
{
    SKY_TRY(sky_nodes_wait(call, cluster));
    sky_progress(call, "Preparing the nodes");
    if (!sky_get_flag(cluster->offer, "confined")) {
        SKY_TRY(await_boot(call, cluster));
    }
    sky_buffer head = script_new(call);
    sky_buffer every = script_new(call);
    SCRIPT_ADD(&head, "put", "jobs.sh", jobs_script);
    SCRIPT_ADD(&every, "put", "step.sh", step_script);
    SCRIPT_ADD(&every, "put", "fetch.sh", fetch_script);
    SCRIPT_ADD(&every, "put", "gpus.sh", gpus_script);

    bool needs_key = false;
    for (size_t rank = 0; rank < cluster->num_nodes; rank++) {
        sky_list words = peer_words(call, json_array_get(cluster->nodes, rank), rank);
        needs_key |= sky_equal(words.items[0], "peer_ssh");
        SCRIPT_ADD(&head, "put", sky_format(call, "peers/%zu", rank), quote_all(call, words.items));
    }
    if (needs_key) {
        SCRIPT_ADD(&head, "head_key");
    }
    sky_process process;
    SKY_TRY(script_run_on_head(call, cluster, &head, "install the job runner", &process));
    if (needs_key) {
        const char *key = NULL;
        SKY_TRY(find_key(call, &process, &key));
        SCRIPT_ADD(&every, "admit_key", key);
    }
    return sky_nodes_run(call, cluster, "sh -s", every.data, "install the job runner");
}
