"""Measuring search and classification against a collection's own labels."""
