"""Skills, and the tools that search, load and run them."""
