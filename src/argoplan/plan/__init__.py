"""Facts to Plan. Pure: a rule that lacks something answers with a Need."""
