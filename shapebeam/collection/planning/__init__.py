"""Working out what a job changes: which files it reads, which rows go, and which parts are rewritten."""
