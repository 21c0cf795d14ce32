"""What a revision declares: its roots, Argo CD's settings, and the walk from the roots through sets and apps."""
