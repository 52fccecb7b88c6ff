"""From the bytes of a file to the shapes in it."""
