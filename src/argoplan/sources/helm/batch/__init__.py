"""Many releases of one chart in one helm process. docs/performance.md says how, and what is left out."""
