"""Finding the mask or the annotations of each photo."""
