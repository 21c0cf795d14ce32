"""A module for each generator, with a function `generate(spec, where, context)` that gives its rows of parameters.

`spec` has passed the checks of `argocd.schema`, and `where` is its path in the set, for errors. They raise Broken
or NotEvaluated. `dispatch` picks the one to call.
"""
