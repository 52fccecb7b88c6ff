"""Corrections: recording them, finding their shapes again, and applying them last in every commit."""
