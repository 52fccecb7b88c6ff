"""Ways to compare two shapes, for rescoring the index's candidates."""
