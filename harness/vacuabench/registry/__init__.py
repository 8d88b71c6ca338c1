"""Plugin discovery through entry points and files, and the versions of plugins."""
