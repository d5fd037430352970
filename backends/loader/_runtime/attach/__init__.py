"""Plugins that join one session after the build."""
