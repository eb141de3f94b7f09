"""A strict stand-in for AWS with real machines; docs/test-bed.md is its manual."""
