"""Tools for plugin authors: scaffolds of new packages, and checks against the contracts."""
