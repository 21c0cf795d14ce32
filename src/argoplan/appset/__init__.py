"""From an ApplicationSet to its Applications, as Argo CD's controller makes them. `expander.Expander` is the way in."""
