"""The stored collection: its files, commits, shards and readers."""
