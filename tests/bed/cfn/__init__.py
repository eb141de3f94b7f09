"""CloudFormation's engine, which makes each resource through the bed's own services."""
