"""From an Application's sources to what they read and what they render. `renderer` is the way in."""
