"""`diff --live`: a cluster as the provider of the base."""
