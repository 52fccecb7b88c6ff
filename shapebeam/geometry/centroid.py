"""Where a shape's area lies, for compiled code."""

import math

from shapebeam.base.arrays import Array, compiled


@compiled
def centroid_and_gyration(points: Array, starts: Array) -> tuple[float, float, float]:
    """The centroid of some rings, and their radius of gyration. If they have no area, the first point and 0."""
    origin_x, origin_y = points[0, 0], points[0, 1]  # Sums are taken about this point, which keeps them small.
    area = x = y = spread = extent = 0.0
    for ring in range(len(starts) - 1):
        x0, y0 = points[starts[ring + 1] - 1, 0] - origin_x, points[starts[ring + 1] - 1, 1] - origin_y
        for i in range(starts[ring], starts[ring + 1]):
            x1, y1 = points[i, 0] - origin_x, points[i, 1] - origin_y
            cross = x0 * y1 - x1 * y0
            area, x, y = area + cross, x + cross * (x0 + x1), y + cross * (y0 + y1)
            spread += cross * (x0 * x0 + x0 * x1 + x1 * x1 + y0 * y0 + y0 * y1 + y1 * y1)
            extent = max(extent, x1 * x1 + y1 * y1)
            x0, y0 = x1, y1
    if abs(area) <= 1e-9 * extent:
        return origin_x, origin_y, 0.0
    x, y = x / (3 * area), y / (3 * area)
    return x + origin_x, y + origin_y, math.sqrt(max(spread / (6 * area) - x * x - y * y, 1e-30))
