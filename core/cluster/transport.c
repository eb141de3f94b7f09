/* The command line that reaches a node. */
#include "core/cluster/transport.h"

#include "core/base/file.h"
#include "core/base/output.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A socket's path holds 107 bytes, of which our name takes 17 and ssh's suffix 17. */
#define LONGEST_SOCKET_FOLDER 70

const char *known_hosts_path(sky_call *call, const json_t *cluster)
{
    return sky_state_path(call, sky_format(call, "known_hosts/%s", sky_get_text(cluster, "id")));
}

/* A folder with a short path that is ours alone; NULL if there can be none. */
static const char *socket_folder(sky_call *call)
{
    const char *folder = sky_state_path(call, "sockets");
    if (strlen(folder) > LONGEST_SOCKET_FOLDER) {
        folder = sky_format(call, "/tmp/sky-launch-%u", (unsigned)geteuid());
    }
    struct stat facts;
    bool ours = sky_make_folder(call, folder) == SKY_SUCCESS && lstat(folder, &facts) == 0 &&
                S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() && (facts.st_mode & 077) == 0;
    return ours ? folder : NULL;
}

/* The address is part of the name, since a connection to an old one is dead. */
static const char *socket_path(sky_call *call, const json_t *cluster, const json_t *node)
{
    const char *folder = socket_folder(call);
    const char *identity =
        sky_format(call, "%s %s %s", sky_get_text(cluster, "id"), sky_get_text(node, "id"),
                   sky_get_text(json_object_get(node, "ssh"), "host"));
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (; *identity != '\0'; identity++) {
        hash = (hash ^ (unsigned char)*identity) * 0x100000001b3U;
    }
    return folder != NULL ? sky_format(call, "%s/%016llx", folder, (unsigned long long)hash) : NULL;
}

const char *escape_percents(sky_call *call, const char *text)
{
    sky_buffer escaped = sky_buffer_new(call);
    for (; *text != '\0'; text++) {
        sky_buffer_add_bytes(&escaped, *text == '%' ? "%%" : text, *text == '%' ? 2 : 1);
    }
    return escaped.data;
}

static const char *path_option(sky_call *call, const char *name, const char *path)
{
    sky_buffer option = sky_buffer_new(call);
    sky_buffer_format(&option, "-o%s=\"", name);
    for (path = escape_percents(call, path); *path != '\0'; path++) {
        sky_buffer_add(&option, *path == '"' || *path == '\\' ? "\\" : "");
        sky_buffer_add_bytes(&option, path, 1);
    }
    sky_buffer_add(&option, "\"");
    return option.data;
}

static const json_t *find_node(const sky_cluster *cluster, const char *id)
{
    for (size_t rank = 0; rank < json_array_size(cluster->nodes); rank++) {
        if (sky_equal(sky_get_text(json_array_get(cluster->nodes, rank), "id"), id)) {
            return json_array_get(cluster->nodes, rank);
        }
    }
    return NULL;
}

static sky_status add_ssh(sky_call *call, const sky_cluster *cluster, const json_t *node,
                          const char *mode, sky_list *words);

static sky_status add_proxy(sky_call *call, const sky_cluster *cluster, const json_t *ssh,
                            sky_list *words)
{
    const char *proxy = sky_get_text(ssh, "proxy_command");
    if (sky_get_text(ssh, "jump") != NULL) {
        const json_t *jump = find_node(cluster, sky_get_text(ssh, "jump"));
        const json_t *jump_ssh = json_object_get(jump, "ssh");
        if (sky_get_text(jump_ssh, "host") == NULL || sky_get_text(jump_ssh, "jump") != NULL) {
            return sky_fail(call, SKY_UNAVAILABLE, "the jump host %s cannot be reached directly",
                            sky_get_text(ssh, "jump"));
        }
        sky_list inner = sky_list_new(call);
        SKY_TRY(add_ssh(call, cluster, jump,
                        sky_format(call, "-W[%s]:%d", sky_get_text(ssh, "host"),
                                   (int)sky_get_number(ssh, "port", 22)),
                        &inner));
        proxy = escape_percents(call, quote_words(call, &inner));
    }
    if (proxy != NULL) {
        sky_list_add(words, sky_format(call, "-oProxyCommand=%s", proxy));
    }
    return SKY_SUCCESS;
}

static sky_status add_our_login(sky_call *call, const sky_cluster *cluster, const json_t *node,
                                sky_list *words)
{
    const json_t *ssh = json_object_get(node, "ssh");
    const char *known_hosts = known_hosts_path(call, cluster->document);
    const char *key = NULL;
    SKY_TRY(ssh_key_path(call, &key));
    SKY_TRY(sky_make_folder(call, parent_folder(call, known_hosts)));

    SKY_LIST_ADD(words, path_option(call, "IdentityFile", key), "-oIdentitiesOnly=yes",
                 path_option(call, "UserKnownHostsFile", known_hosts),
                 sky_format(call, "-oHostKeyAlias=%s", sky_get_text(node, "id")),
                 "-oStrictHostKeyChecking=accept-new", "-oCheckHostIP=no", "-oUpdateHostKeys=no");
    SKY_TRY(add_proxy(call, cluster, ssh, words));
    SKY_LIST_ADD(words, sky_format(call, "-p%d", (int)sky_get_number(ssh, "port", 22)), "-l",
                 sky_get_text(ssh, "user"), "--", sky_get_text(ssh, "host"));
    return SKY_SUCCESS;
}

/* The user's own SSH settings still apply, but for those that would keep a command from running. */
static sky_status add_ssh(sky_call *call, const sky_cluster *cluster, const json_t *node,
                          const char *mode, sky_list *words)
{
    const char *socket = socket_path(call, cluster->document, node);
    SKY_LIST_ADD(words, "ssh", mode, "-oBatchMode=yes", "-oLogLevel=ERROR", "-oRemoteCommand=none",
                 "-oConnectTimeout=10", "-oServerAliveInterval=15", "-oServerAliveCountMax=4");
    if (socket != NULL) {
        SKY_LIST_ADD(words, "-oControlMaster=auto", "-oControlPersist=300",
                     path_option(call, "ControlPath", socket));
    }
    sky_list login = sky_json_texts(call, json_object_get(json_object_get(node, "ssh"), "login"));
    if (login.count > 0 && !sky_starts_with(mode, "-W")) {
        sky_list_add(words, "-oClearAllForwardings=yes"); /* they are for the user's own logins */
    }
    sky_list_add_all(words, login.items);
    return login.count > 0 ? SKY_SUCCESS : add_our_login(call, cluster, node, words);
}

const char *quote_words(sky_call *call, const sky_list *words)
{
    sky_list quoted = sky_list_new(call);
    for (size_t index = 0; index < words->count; index++) {
        sky_list_add(&quoted, sky_shell_quote(call, words->items[index]));
    }
    return sky_join(&quoted, " ");
}

const char *transport_entry(sky_call *call, const sky_cluster *cluster, size_t rank)
{
    const json_t *node = json_array_get(cluster->nodes, rank);
    sky_list enter = sky_json_texts(call, json_object_get(json_object_get(node, "ssh"), "enter"));
    return enter.count > 0 && json_object_get(node, "command") == NULL
               ? sky_format(call, "exec %s", quote_words(call, &enter))
               : NULL;
}

const char *transport_wrap(sky_call *call, const sky_cluster *cluster, size_t rank,
                           const char *command)
{
    const char *entry = transport_entry(call, cluster, rank);
    return entry != NULL ? sky_format(call, "%s %s", entry, sky_shell_quote(call, command))
                         : command;
}

sky_status transport_prefix(sky_call *call, const sky_cluster *cluster, size_t rank, bool terminal,
                            sky_list *words)
{
    const json_t *node = json_array_get(cluster->nodes, rank);
    *words = sky_json_texts(call, json_object_get(node, "command"));
    bool has_address = sky_get_text(json_object_get(node, "ssh"), "host") != NULL;
    if (!sky_equal(sky_get_text(node, "state"), "running") || (words->count == 0 && !has_address)) {
        return sky_fail(call, SKY_UNAVAILABLE, "node %zu of %s is not running", rank,
                        cluster->name);
    }
    return words->count > 0 ? SKY_SUCCESS
                            : add_ssh(call, cluster, node, terminal ? "-t" : "-T", words);
}

void transport_disconnect(sky_call *call, const json_t *cluster)
{
    SKY_SCRATCH(scratch, call);
    const json_t *nodes = json_object_get(cluster, "nodes");
    sky_process *exits = SKY_NEW(scratch, sky_process, json_array_size(nodes));
    size_t count = 0;
    for (size_t rank = 0; rank < json_array_size(nodes); rank++) {
        const json_t *node = json_array_get(nodes, rank);
        const char *socket = sky_get_text(json_object_get(node, "ssh"), "host") != NULL
                                 ? socket_path(scratch, cluster, node)
                                 : NULL;
        if (socket != NULL && access(socket, F_OK) == 0) {
            sky_list words = sky_list_new(scratch);
            SKY_LIST_ADD(&words, "ssh", "-Fnone", "-Oexit",
                         path_option(scratch, "ControlPath", socket), "node");
            exits[count++] = (sky_process){.argv = words.items, .timeout = 5};
        }
    }
    if (sky_run(scratch, exits, count) != SKY_SUCCESS) {
        sky_trace(call, "connections are left to time out: %s", sky_reason(call));
    }
}

void transport_forget(sky_call *call, const json_t *cluster)
{
    unlink(known_hosts_path(call, cluster));
    if (sky_remove_tree(call, cluster_key_folder(call, cluster)) != SKY_SUCCESS) {
        sky_warn(call, "%s", sky_reason(call));
    }
}
