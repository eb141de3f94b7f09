/* A PAM module for test-pam.c: `pam-answer.so NAME CODE` tells the application its name and returns
 * the code. */
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <stdlib.h>

int pam_sm_acct_mgmt(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
    (void)flags;
    if (argc != 2) {
        return PAM_SERVICE_ERR;
    }
    pam_info(pamh, "%s", argv[0]);
    return (int)strtol(argv[1], NULL, 10);
}
