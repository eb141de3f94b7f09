/* How the core reaches a node: by its command prefix, or by one multiplexed ssh connection. */
#ifndef CORE_CLUSTER_TRANSPORT_H
#define CORE_CLUSTER_TRANSPORT_H

#include <sky/node.h>

/* What ssh, and a command prefix, exit with when the node itself was not reached. */
#define EXIT_UNREACHED 255

/* Gives the words that run one more word, made by transport_wrap, on a node. */
SKY_MUST_USE sky_status transport_prefix(sky_call *call, const sky_cluster *cluster, size_t rank,
                                         bool terminal, sky_list *words);

/* The word that runs a shell command as the node. */
const char *transport_wrap(sky_call *call, const sky_cluster *cluster, size_t rank,
                           const char *command);

/* What that puts before the quoted command, or NULL if the node's login needs nothing. */
const char *transport_entry(sky_call *call, const sky_cluster *cluster, size_t rank);

/* The words as a shell's command line. */
const char *quote_words(sky_call *call, const sky_list *words);

/* The path of the user's private key, which is made on first use. */
SKY_MUST_USE sky_status ssh_key_path(sky_call *call, const char **path);

/* Where the host keys of a cluster's nodes are. */
const char *known_hosts_path(sky_call *call, const json_t *cluster);

/* ssh expands % in most of its options. */
const char *escape_percents(sky_call *call, const char *text);

const char *cluster_key_folder(sky_call *call, const json_t *cluster);
const char *cluster_key_file(sky_call *call, const json_t *cluster);

/* Closes the connections to a cluster's nodes. */
void transport_disconnect(sky_call *call, const json_t *cluster);

/* Forgets the host keys, and the own key, of a cluster that is gone. */
void transport_forget(sky_call *call, const json_t *cluster);

#endif
