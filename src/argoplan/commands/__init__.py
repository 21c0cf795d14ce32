"""What each command does. This is the only package that builds services."""
