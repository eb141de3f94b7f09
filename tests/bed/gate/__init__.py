"""The gate: everything between an HTTP request and a service's own rules."""

import os

# moto reads these as it loads. Its stock images are slow to make, and the bed has its own.
os.environ.update(
    MOTO_EC2_ENABLE_INSTANCE_TYPE_VALIDATION="true",
    MOTO_ENABLE_KEYPAIR_VALIDATION="true",
    MOTO_ENABLE_AMI_VALIDATION="true",
    MOTO_IAM_LOAD_MANAGED_POLICIES="true",
    MOTO_EC2_LOAD_DEFAULT_AMIS="false",
)
