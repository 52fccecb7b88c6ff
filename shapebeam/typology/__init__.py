"""Sorting a collection: copies of one picture, and types of shape."""
