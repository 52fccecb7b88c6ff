"""The ways in which two specimens of one kind differ."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.contour import resample
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import Shape, fitted, rotation, signed_area, transformed
from shapebeam.geometry.trace import trace

Random = np.random.Generator
_POINTS = 384


def deform(shape: Shape, rng: Random, strength: float) -> Shape:
    """Another specimen, at any angle and either way round. At strength 1 it is still plainly the same kind."""
    rings = fitted(shape[:1] if rng.random() < 0.5 else shape, 2)
    rings = [resample(ring - np.ones(2), 48 if i else _POINTS, 0) for i, ring in enumerate(rings)]
    for _ in range(rng.poisson(1.5 * strength)):
        rings[0] = _articulate(rings[0], rng)
    if rng.random() < 0.25 * strength:
        rings[0] = _roughen(rings[0], rng)
    rings = _warp(rings, rng, 0.09 * strength)
    stretch = np.diag([np.exp(rng.normal(0, 0.2 * strength)), rng.choice([-1, 1])])
    rings = transformed(rings, rotation(rng.uniform(0, 360)) @ stretch @ rotation(rng.uniform(0, 360)))
    mask = portrait(rings, int(rng.integers(96, 224)), margin=8)
    _damage(mask, rng, strength)
    damaged = trace((mask > 127).view(np.uint8))
    return damaged if damaged and signed_area(damaged[0]) > 150 else rings


def _articulate(ring: Array, rng: Random) -> Array:
    """Swing and stretch a part about the narrow neck that joins it to the rest."""
    starts, spans = rng.integers(_POINTS, size=48), rng.integers(_POINTS // 20, _POINTS * 2 // 5, 48)
    necks = np.linalg.norm(ring[starts] - ring[(starts + spans) % _POINTS], axis=1)
    best = np.argmin(necks / spans)
    ring = np.roll(ring, -starts[best], axis=0)
    part = ring[: spans[best] + 1]
    if signed_area(part.astype(np.float32)) <= 0:
        return ring
    joint = (part[0] + part[-1]) / 2
    arm = (part - joint).view(np.complex128)[:, 0]
    ease = (np.abs(arm) / (necks[best] + 0.05) - 0.5).clip(0, 1)
    arm = arm * np.exp(ease * (rng.normal(0, 0.12) + 1j * rng.normal(0, 0.35)))
    part[:] = joint + arm[:, None].view(np.float64)
    return ring


def _roughen(ring: Array, rng: Random) -> Array:
    noise = np.fft.rfft(rng.standard_normal(_POINTS))
    noise[rng.integers(15, 120) :] = 0
    wobble = np.fft.irfft(noise)
    tangent = np.roll(ring, -2, 0) - np.roll(ring, 2, 0)
    normal = tangent[:, ::-1] * [1, -1] / (np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-9)
    rough: Array = ring + normal * (wobble / wobble.std() * rng.uniform(0.004, 0.022))[:, None]
    return rough


def _warp(rings: Shape, rng: Random, amount: float) -> Shape:
    waves, phases = rng.normal(0, 1.5, (2, 6)), rng.uniform(0, 2 * np.pi, 6)
    pushes = rng.normal(0, amount / np.sqrt(3), (6, 2))
    return [ring + np.sin(ring @ waves + phases) @ pushes for ring in rings]


def _damage(mask: Array, rng: Random, strength: float) -> None:
    """Bites, lumps, cracks, inner markings, and ink that spread or wore."""
    size = len(mask)
    inside = np.argwhere(mask[::4, ::4] > 127)[:, ::-1] * 4
    if not len(inside):
        return
    if rng.random() < 0.2 * strength:
        farthest = inside[np.argmax(inside @ rng.standard_normal(2))]
        cv2.circle(mask, farthest.tolist(), int(size * rng.uniform(0.04, 0.14)), int(rng.choice([0, 0, 255])), -1)
    if rng.random() < 0.15 * strength:
        whole = mask.copy()
        for start in rng.choice(inside, rng.integers(1, 7)):
            way = start - inside.mean(0) + rng.normal(0, size / 12, 2)
            end = start + way * size * rng.uniform(0.1, 0.5) / np.linalg.norm(way)
            cv2.line(mask, start.tolist(), end.astype(int).tolist(), 0, int(rng.integers(1, size // 30)))
        if cv2.connectedComponents(mask // 128)[0] > cv2.connectedComponents(whole // 128)[0]:
            mask[:] = whole
    if rng.random() < 0.3 * strength:
        soft = cv2.GaussianBlur(mask, (0, 0), size * rng.uniform(0.004, 0.016))
        mask[:] = (soft > rng.uniform(60, 150)) * 255
