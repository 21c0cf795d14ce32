"""Commands and exit codes. Results go to stdout; progress and errors to stderr."""
