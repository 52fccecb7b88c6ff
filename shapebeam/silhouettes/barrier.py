"""How hard it is to reach each pixel from the picture's edge."""

import numpy as np

from shapebeam.arrays import Array, compiled


@compiled
def minimum_barrier(channel: Array, seeds: Array) -> Array:
    """The least range of values along a path from a seed, by raster scans (Zhang et al., ICCV 2015)."""
    height, width = channel.shape
    barrier = np.empty((height, width), np.float32)
    high, low = channel.copy(), channel.copy()
    for y in range(height):
        for x in range(width):
            barrier[y, x] = 0 if seeds[y, x] else 1e9
    for scan in range(4):
        step = 1 if scan % 2 else -1
        for row in range(height):
            y = row if step > 0 else height - 1 - row
            for column in range(width):
                x = column if step > 0 else width - 1 - column
                for side in range(2):
                    v, u = y - step * side, x - step * (1 - side)
                    if 0 <= v < height and 0 <= u < width and barrier[v, u] < barrier[y, x]:
                        top, bottom = max(high[v, u], channel[y, x]), min(low[v, u], channel[y, x])
                        if top - bottom < barrier[y, x]:
                            barrier[y, x], high[y, x], low[y, x] = top - bottom, top, bottom
    return barrier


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
                back = min(
                    distance[y + 1, x + 2] + steps[0, y, x + 1], distance[y + 2, x + 1] + steps[1, y + 1, x]
                )
                distance[y + 1, x + 1] = min(distance[y + 1, x + 1], back)
    return distance[1:-1, 1:-1].copy()
