"""What `python -m baked` does."""
