/* The user's key for nodes, and each cluster's own. */
#include "core/cluster/transport.h"

#include "core/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The two halves appear together, by one rename of their folder, and of launchers that race the
 * first wins. */
static sky_status generate(sky_call *call, const char *folder, const char *comment)
{
    const char *draft = sky_format(call, "%s.%s", folder, sky_random_hex(call, 8));
    SKY_TRY(sky_make_folder(call, draft));
    sky_process keygen = {
        .argv = (const char *[]){"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", comment, "-f",
                                 sky_format(call, "%s/id_ed25519", draft), NULL},
    };
    sky_status status = sky_run(call, &keygen, 1);
    if (status == SKY_SUCCESS && keygen.exit_code != 0) {
        status = sky_fail(call, SKY_ERROR, "cannot make an SSH key: %s",
                          sky_process_problem(call, &keygen));
    }
    if (status == SKY_SUCCESS && rename(draft, folder) != 0 && errno != ENOTEMPTY &&
        errno != EEXIST) {
        status = sky_fail(call, SKY_ERROR, "cannot make %s: %s", folder, strerror(errno));
    }
    SKY_TRY(sky_remove_tree(call, draft));
    return status == SKY_UNAVAILABLE ? SKY_ERROR : status;
}

const char *sky_ssh_key_file(sky_call *call)
{
    return sky_state_path(call, "key/id_ed25519");
}

sky_status ssh_key_path(sky_call *call, const char **path)
{
    *path = sky_ssh_key_file(call);
    return access(*path, F_OK) == 0 ? SKY_SUCCESS
                                    : generate(call, parent_folder(call, *path), "sky-launch");
}

static sky_status read_half(sky_call *call, const char *path, const char *suffix, const char **text)
{
    sky_buffer content;
    if (sky_read_file(call, sky_format(call, "%s%s", path, suffix), 16384, &content) !=
        SKY_SUCCESS) {
        return SKY_ERROR;
    }
    *text = sky_scrub(call, *suffix != '\0' ? sky_trim(call, content.data) : content.data);
    return SKY_SUCCESS;
}

sky_status sky_ssh_public_key(sky_call *call, const char **public_key)
{
    const char *path = NULL;
    SKY_TRY(ssh_key_path(call, &path));
    return read_half(call, path, ".pub", public_key);
}

const char *cluster_key_folder(sky_call *call, const json_t *cluster)
{
    return sky_state_path(call, sky_format(call, "cluster-keys/%s", sky_get_text(cluster, "id")));
}

const char *cluster_key_file(sky_call *call, const json_t *cluster)
{
    return sky_format(call, "%s/id_ed25519", cluster_key_folder(call, cluster));
}

sky_status sky_cluster_key(sky_call *call, const sky_cluster *cluster, const char **private_key,
                           const char **public_key)
{
    const char *folder = cluster_key_folder(call, cluster->document);
    const char *path = cluster_key_file(call, cluster->document);
    SKY_TRY(access(path, F_OK) == 0 ? SKY_SUCCESS : generate(call, folder, cluster->cloud_name));
    SKY_TRY(read_half(call, path, "", private_key));
    return read_half(call, path, ".pub", public_key);
}
