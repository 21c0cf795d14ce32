"""The one loop that gets the rules what they need, and the two providers of a base: git and a live cluster."""
