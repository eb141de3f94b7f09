/* Chooses the address and the proxy of a node. */
#include "aws-common/launch/reach.h"

bool aws_reach_has_public_ip(const aws_cluster *cluster)
{
    (void)cluster;
    return true;
}

bool aws_reach_is_public(const aws_cluster *cluster)
{
    return aws_reach_has_public_ip(cluster);
}

json_t *aws_reach_ssh(const aws_cluster *cluster, const char *instance_id, const char *public_ip,
                      const char *private_ip, const char *user)
{
    (void)instance_id;
    const char *host = public_ip != NULL ? public_ip : private_ip;
    return host != NULL ? sky_pack(cluster->call, "{s:s, s:s*}", "host", host, "user", user) : NULL;
}
