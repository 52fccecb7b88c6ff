"""How hard it is to reach each pixel from the picture's edge."""

import numpy as np

from shapebeam.base.arrays import Array, compiled


@compiled
def edge_distance(colours: Array, seeds: Array, gentle: float) -> Array:
    """The least sum of colour steps along a path from a seed. Steps below `gentle` are free."""
    height, width, depth = colours.shape
    steps = np.zeros((2, height + 1, width + 1), np.float32)
    distance = np.full((height + 2, width + 2), np.float32(1e9))
    for y in range(height):
        for x in range(width):
            across = down = 0.0
            for channel in range(depth):
                across += (colours[y, x, channel] - colours[y, x - 1, channel]) ** 2
                down += (colours[y, x, channel] - colours[y - 1, x, channel]) ** 2
            steps[0, y, x], steps[1, y, x] = max(np.sqrt(across) - gentle, 0), max(np.sqrt(down) - gentle, 0)
            if seeds[y, x]:
                distance[y + 1, x + 1] = 0
    for _ in range(3):
        for y in range(height):
            for x in range(width):
                onward = min(distance[y + 1, x] + steps[0, y, x], distance[y, x + 1] + steps[1, y, x])
                distance[y + 1, x + 1] = min(distance[y + 1, x + 1], onward)
        for y in range(height - 1, -1, -1):
            for x in range(width - 1, -1, -1):
                back = min(distance[y + 1, x + 2] + steps[0, y, x + 1], distance[y + 2, x + 1] + steps[1, y + 1, x])
                distance[y + 1, x + 1] = min(distance[y + 1, x + 1], back)
    return distance[1:-1, 1:-1].copy()
