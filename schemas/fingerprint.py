"""The record in a row's `appearance` column, by which copies of a picture are found.

It holds up to three views, each a small grey thumbnail with its place in the picture. Masks and outlines have only the
first. The others are the same however the picture was cut out.
"""

import numpy as np

CLOSE_UP, WHOLE, MASS = KINDS = range(3)
"""Around the shape; the largest circle in the picture; around all that stands out, if the backdrop is plain."""
SIDE = 32
LOSSLESS = 255

VIEW = np.dtype(
    [
        # The middle of the thumbnail and half its side, in the picture's pixels.
        ("x", "<f4"),
        ("y", "<f4"),
        ("radius", "<f4"),
        # Of 255: the range of levels that was stretched to fill `pixels`, and the mean red and blue above grey.
        ("contrast", "<f4"),
        ("tint", "<f4", 2),
        # Of the shape, with the radius as the unit of length. Only a close-up has them.
        ("area", "<f4"),
        ("perimeter", "<f4"),
        # These are of the file, and the same in all its views.
        ("quality", "u1"),  # JPEG's, or LOSSLESS.
        ("traits", "u1"),
        ("unused", "u1", 2),
        ("seen", "<u4", SIDE),  # A bit for each pixel of the thumbnail that lies within the picture.
        ("pixels", "u1", (SIDE, SIDE)),
    ]
)

# The bits of `traits`.
IS_SHARP = 1
"""It has detail as fine as its pixels, so it was not enlarged."""
IS_TWO_LEVEL = 2
"""A mask without soft edges."""
HAS_FILL = 4
"""One flat colour fills its corners or margins, as turning and padding leave them."""
HAS_SEVERAL = 8
"""The shape is one of several objects in its picture."""
IS_OUTLINE = 16
"""It has no pixels."""
IS_PLAIN = 32
"""Its close-up is light on black, as the picture is a mask or an outline."""
