"""Walks to Plan. Pure: what it lacks, it asks of an Evaluator."""
