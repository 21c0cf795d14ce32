"""The one loop that gets the rules what they need."""
