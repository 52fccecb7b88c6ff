"""What a thumbnail shows on a few rings, as waves. A turn changes only their phases, so their sizes are a key."""

from functools import cache

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.schemas.fingerprint import SIDE

_RADII = (2.5, 5.5, 8.5, 11.5)
RINGS, WAVES = len(_RADII), 13
_KEY_WAVES = 8
KEY_SIZE = RINGS * _KEY_WAVES
_WHOLE = 30_000  # Waves are kept as 16-bit numbers, in which this is 1.
_ANGLES = 72
_TURNS = np.exp(2j * np.pi * np.outer(np.arange(WAVES), np.arange(_ANGLES)) / _ANGLES)
_COSINES, _SINES = _TURNS.real.astype(np.float32), _TURNS.imag.astype(np.float32)


@cache
def _basis() -> Array:
    """From a thumbnail's pixels to the real and imaginary parts of its waves, without its mean level."""
    down, across = np.indices((SIDE, SIDE)).reshape(2, -1) - (SIDE - 1) / 2
    away, angle = np.hypot(across, down), np.arctan2(down, across)
    rings = np.array([np.exp(-0.5 * ((away - radius) / 1.3) ** 2) for radius in _RADII])
    rings *= np.sqrt(_RADII)[:, None] / rings.sum(1, keepdims=True)
    waves = np.exp(-1j * np.outer(np.arange(WAVES), angle)) * np.r_[1, np.full(WAVES - 1, np.sqrt(2))][:, None]
    fits_ring = np.arange(WAVES) <= 1.7 * np.array(_RADII)[:, None]
    basis = rings[:, None] * waves * fits_ring[..., None]
    basis -= basis.sum(2, keepdims=True) * rings.sum(0) / rings.sum()
    return np.stack([basis.real, basis.imag], 2).reshape(-1, SIDE * SIDE).T.astype(np.float32)


def waves_of(pixels: Array) -> Array:
    """(thumbnails, rings, waves, 2), of length 1 for each thumbnail."""
    waves = pixels.reshape(len(pixels), SIDE * SIDE).astype(np.float32) @ _basis()
    waves *= _WHOLE / (np.linalg.norm(waves, axis=1, keepdims=True) + 1e-3)
    return np.asarray(waves.astype(np.int16).reshape(-1, RINGS, WAVES, 2))


def keys_of(waves: Array) -> Array:
    """Vectors that turning and mirroring leave alone."""
    some = waves[:, :, :_KEY_WAVES].astype(np.float32) / _WHOLE
    keys = np.sqrt(some[..., 0] ** 2 + some[..., 1] ** 2)
    keys[:, :, 0] = some[:, :, 0, 0]
    return np.asarray(keys.reshape(len(waves), KEY_SIZE))


@compiled
def likeness_by_turn(first: Array, second: Array) -> Array:
    """The correlation of two thumbnails' waves for each turn of the first: as it is, and mirrored."""
    likeness = np.zeros((2, _ANGLES), np.float32)
    for wave in range(WAVES):
        plain = mirrored = 0j
        for ring in range(RINGS):
            ours = complex(first[ring, wave, 0], first[ring, wave, 1])
            theirs = complex(second[ring, wave, 0], second[ring, wave, 1])
            plain += ours.conjugate() * theirs
            mirrored += ours * theirs * (1 - 2 * (wave % 2))
        for side, product in enumerate((plain / _WHOLE**2, mirrored / _WHOLE**2)):
            real, imaginary = np.float32(product.real), np.float32(product.imag)
            for angle in range(_ANGLES):
                likeness[side, angle] += real * _COSINES[wave, angle] - imaginary * _SINES[wave, angle]
    return likeness


@compiled
def take_best_turn(likeness: Array) -> tuple[float, complex, bool]:
    """The greatest likeness, its turn as a factor, and whether it is mirrored. It and its neighbours are struck."""
    side, angle = divmod(likeness.argmax(), _ANGLES)
    best, before, after = likeness[side, angle], likeness[side, angle - 1], likeness[side, (angle + 1) % _ANGLES]
    between = (before - after) / (2 * (before + after - 2 * best) - 1e-9) if min(before, after) > -1 else 0.0
    for near in range(angle - 3, angle + 4):
        likeness[side, near % _ANGLES] = -2
    return float(best), np.exp(2j * np.pi * (angle + between) / _ANGLES), side == 1
