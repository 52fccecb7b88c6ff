"""From whatever a Python program holds to shapes: paths, bytes, pictures, outlines, stored shapes, and lists."""
