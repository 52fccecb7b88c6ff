"""Geometric morphometrics of outlines: alignment, tests of differences between groups, and their report.

An outline here is a row of complex points, x + iy with y up. It runs clockwise, and has its centre at 0 and a centroid
size of 1, so that the distance between two aligned outlines is their Procrustes distance.
"""
