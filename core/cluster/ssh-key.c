/* The user's key for nodes. */
#include "core/cluster/transport.h"

#include "core/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The two halves appear together, by one rename of their folder, and of launchers that race the
 * first wins. */
static sky_status generate(sky_call *call, const char *folder)
{
    const char *draft = sky_format(call, "%s.%s", folder, sky_random_hex(call, 8));
    SKY_TRY(sky_make_folder(call, draft));
    sky_process keygen = {
        .argv = (const char *[]){"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "sky-launch",
                                 "-f", sky_format(call, "%s/id_ed25519", draft), NULL},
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

const char *ssh_key_file(sky_call *call)
{
    return sky_state_path(call, "key/id_ed25519");
}

sky_status ssh_key_path(sky_call *call, const char **path)
{
    *path = ssh_key_file(call);
    return access(*path, F_OK) == 0 ? SKY_SUCCESS : generate(call, parent_folder(call, *path));
}

sky_status sky_ssh_public_key(sky_call *call, const char **public_key)
{
    const char *path = NULL;
    sky_buffer content;
    SKY_TRY(ssh_key_path(call, &path));
    if (sky_read_file(call, sky_format(call, "%s.pub", path), 16384, &content) != SKY_SUCCESS) {
        return SKY_ERROR;
    }
    *public_key = sky_scrub(call, sky_trim(call, content.data));
    return SKY_SUCCESS;
}
