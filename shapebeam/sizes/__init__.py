"""Real sizes: where a picture's scale comes from, and the columns that follow from it."""
