"""Finding the files that a user names and reading them in units of work."""
