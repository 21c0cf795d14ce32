"""argoplan's own settings: one name each, as a key of `.argoplan.yaml`, a flag and an input of the action."""
