"""The frozen types that the layers pass to each other: renders, trees, facts and the Plan."""
