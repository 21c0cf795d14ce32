"""The tree of sets and apps under the roots, the pairing of two trees, and what a change touches in them."""
