"""Config management plugins: their definitions, which one claims an app, and running it."""
