"""Finding the whole from a broken piece: the index of arcs proposes places, and fitting judges them."""
