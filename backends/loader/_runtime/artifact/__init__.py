"""The files that the build wrote, and their rebuilds."""
