"""Shapes as polygons: tracing, resampling and drawing."""
