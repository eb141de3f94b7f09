"""IAM: moto's roles and instance profiles, behind the gate's checks. No policy is evaluated."""

from bed.gate.service import Service

SERVICE = Service("iam")
