"""Finding and running helm, kustomize and helmfile, and the cache that spares most of those runs."""
