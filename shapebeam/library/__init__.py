"""Functions for shapes in memory. They need no collection and no Beam."""
