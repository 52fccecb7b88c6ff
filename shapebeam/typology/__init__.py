"""Sorting a collection into types of shape."""
