"""Finding the shapes in a collection that are most like a query."""
