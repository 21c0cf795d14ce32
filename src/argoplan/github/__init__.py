"""GitHub: from an event to two commits, and from a Plan to a comment, a check run and the job's outputs."""
