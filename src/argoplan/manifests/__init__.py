"""YAML and JSON as Kubernetes reads them, a resource's identity, and the built-in kinds."""
