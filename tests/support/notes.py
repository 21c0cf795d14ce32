"""Notes for plans that tests make by hand."""

from argoplan.model.notes import Code, note


def said(*texts):
    return tuple(note(Code.VERBATIM, text) for text in texts)
