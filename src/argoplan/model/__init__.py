"""The frozen types that the layers pass to each other: apps, Argo CD's settings, walks and the Plan."""
