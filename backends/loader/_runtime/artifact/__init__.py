"""The files that the build wrote."""
