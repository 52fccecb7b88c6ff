"""Families of made-up shapes. Each draws one member of one species."""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.generated.sketch import Sketch, Traits, profile


def _jointed(start: complex, heading: float, lengths: Array, bends: Array) -> Array:
    return np.asarray(start + np.r_[0, np.cumsum(lengths * np.exp(1j * (heading + np.cumsum(bends))))])


def beast(traits: Traits, sketch: Sketch) -> None:
    """A body seen from the side, with legs, neck, head and tail in a pose of its own."""
    girths = traits.several(4, 0.5, 1) * traits.between(0.15, 0.5)
    spine = _jointed(0, 0, np.full(3, traits.between(0.15, 0.42)), traits.several(3, -0.25, 0.25, 0.15))
    sketch.stroke(spine, girths)
    leg, thickness = traits.between(0.1, 0.4), traits.between(0.025, 0.1)
    for hip in [(0, 0, 3, 3), (0, 3), (1, 2), (0, 0, 3, 3)][traits.count(0, 3)]:
        path = _jointed(spine[hip], np.pi / 2, leg * np.array([1.4, 1, 0.5]), traits.several(3, -0.4, 0.4, 0.4))
        sketch.stroke(path, np.array([girths[hip] * 0.6, thickness, thickness * 0.7, thickness * 0.8]))
    neck = _jointed(spine[3], traits.between(-1.4, 0.2, 0.15), traits.several(2, 0.1, 0.4), np.zeros(2))
    skull = traits.between(0.07, 0.2)
    sketch.stroke(neck, np.array([girths[3] * 0.7, skull * traits.between(0.5, 1.1), skull]))
    snout = traits.between(0.1, 0.4) * np.exp(1j * traits.between(-0.2, 1, 0.2))
    sketch.stroke(neck[2] + np.array([0, snout]), skull * np.array([1, traits.between(0.1, 0.7)]))
    for _ in range(traits.count(0, 3)):
        horn = _jointed(neck[2], -1.8, traits.several(2, 0.06, 0.25), traits.several(2, -0.8, 0.8, 0.1))
        sketch.stroke(horn, traits.between(0.02, 0.07) * np.array([1, 0.8, 0.3]))
    tail = _jointed(0, np.pi, np.full(4, traits.between(0.05, 0.28)), traits.several(4, -0.6, 0.6, 0.25))
    sketch.stroke(tail, traits.several(5, 0.3, 1) * traits.between(0.02, 0.14))


def crawler(traits: Traits, sketch: Sketch) -> None:
    """A body seen from above: paired legs, fins or wings, or none and a winding spine."""
    pairs, joints = traits.count(0, 4), 8
    bends = traits.member.normal(0, 0.05 if pairs > 2 else 0.12) + traits.several(joints, -0.05, 0.05, 1)
    if not pairs:
        bends = bends + traits.several(joints, -0.7, 0.7, 0.12)
    spine = _jointed(0, 0, np.full(joints, 1 / joints), bends)
    sketch.stroke(spine, profile(traits.several(5, 0.1, 1), joints + 1, 0.05) * traits.between(0.04, 0.25))
    for _ in range(pairs):
        root, heading = spine[traits.count(0, joints)], traits.between(0.4, 2.7)
        lengths, bend = traits.several(3, 0.6, 1) * traits.between(0.07, 0.3), traits.several(3, -0.6, 0.6)
        widths = traits.several(4, 0.3, 1) * traits.between(0.12, 0.42) ** 2
        for side in (1, -1):
            pose = side * bend + traits.member.normal(0, 0.2, 3)
            sketch.stroke(_jointed(root, side * heading, lengths, pose), widths)


def leaf(traits: Traits, sketch: Sketch) -> None:
    """A blade, or a hand of blades, that may be lobed, toothed and stalked."""
    along = np.linspace(0, 1, 160)
    width = along ** traits.between(0.3, 1.2) * (1 - along) ** traits.between(0.4, 1.6)
    width *= traits.between(0.2, 0.72, 0.025) ** 2 / width.max()
    lobes, depth = traits.between(2, 7), traits.between(0.1, 0.7) * traits.chance(0.3)
    teeth, bite = traits.between(8, 30), traits.between(0.03, 0.15) * traits.chance(0.4)
    sweep = traits.between(-0.6, 0.3) * (1 - 2 * along) ** 2 * np.sign(0.5 - along)
    sides = []
    for side in (1, -1):
        phase = along + traits.member.normal(0, 0.02)
        edge = width * (1 - depth * np.sin(np.pi * lobes * phase) ** 2) * (1 - bite * (teeth * phase % 1))
        sides.append((along + sweep * edge + side * 1j * edge * traits.member.normal(1, 0.04))[::side])
    blade = np.concatenate(sides)
    blade = blade + 1j * traits.member.normal(0, 0.06) * blade.real**2
    fingers = traits.count(1, 3) * traits.chance(0.3)
    fan, shrink = traits.between(0.8, 2.2) / max(fingers, 1), traits.between(0.65, 0.95)
    for finger in range(-fingers, fingers + 1):
        sketch.fill(blade * shrink ** abs(finger) * np.exp(1j * (fan * finger + traits.member.normal(0, 0.04))))
    if traits.chance(0.6):
        stalk = np.r_[0.2, np.full(3, traits.between(0.02, 0.2, 0.1))]
        sketch.stroke(_jointed(0.2, np.pi, stalk, np.r_[0, traits.member.normal(0, 0.2, 3)]), 0.011)


def vessel(traits: Traits, sketch: Sketch) -> None:
    """A turned profile, with up to two handles."""
    along = np.linspace(0, 1, 80)
    knots = traits.several(traits.count(3, 9), 0.12, 1, 0.04)
    radius = profile(knots, 80, traits.between(0, 0.07)) * traits.between(0.15, 0.7)
    sketch.fill(np.r_[radius + 1j * along, (-radius + 1j * along)[::-1]])
    top, span, reach = traits.count(3, 30), traits.count(18, 45), traits.between(0.1, 0.3, 0.1)
    grip = np.linspace(top, top + span, 9).astype(int)
    handle = np.linspace(radius[top], radius[top + span], 9) - 0.02 + 1j * along[grip]
    handle = handle + reach * np.sin(np.linspace(0, np.pi, 9)) ** 0.6
    for path in [handle, -handle.conj()][: max(traits.count(-1, 2), 0)]:
        sketch.stroke(path, traits.between(0.015, 0.04))


def tool(traits: Traits, sketch: Sketch) -> None:
    """A shaft with a head, and prongs or an eye."""
    shaft = _jointed(0, np.pi, np.full(4, traits.between(0.1, 0.4)), traits.several(4, -0.1, 0.1, 0.2))
    sketch.stroke(shaft, traits.several(5, 0.5, 1) * traits.between(0.025, 0.12))
    along, size, smooth = np.linspace(-0.05, 1, 40), traits.between(0.15, 0.9), traits.between(0, 0.1)
    upper, lower = (profile(traits.several(5, 0.05, 1), 40, smooth) for _ in range(2))
    width, symmetric = traits.between(0.08, 0.45), traits.chance(0.6)
    lower = upper if symmetric else lower * traits.between(0.1, 1)
    sketch.fill(np.r_[size * along + 1j * width * upper, (size * along - 1j * width * lower)[::-1]])
    gaps = max(traits.count(-4, 3), 0)
    for offset in np.linspace(-1, 1, gaps + 2)[1:-1] * width * min(upper[20:].min(), lower[20:].min()):
        sketch.stroke(size * np.array([0.5, 1.1]) + 1j * offset, width * 0.25 / (gaps + 1), ink=0)
    if traits.chance(0.25):
        sketch.disc(shaft[-1], eye := traits.between(0.08, 0.25))
        sketch.disc(shaft[-1], eye * traits.between(0.3, 0.7), ink=0)


def rosette(traits: Traits, sketch: Sketch) -> None:
    """A figure with rotational symmetry: polygon, star, flower or gear."""
    arms, depth = traits.count(2, 9), traits.between(0, 0.85, 0.1)
    knots = np.r_[1, np.sort(traits.several(traits.count(0, 3), 1 - depth, 1, 0.1))[::-1], 1 - depth]
    corners = np.r_[knots, knots[-2:0:-1]]
    radius = np.tile(corners, arms)
    if smooth := traits.chance(0.5) or len(radius) < 6:
        radius = np.tile(profile(np.r_[corners, 1], 41, traits.between(0.01, 0.1))[:-1], arms)
    twist = traits.between(0, 1.2) * (smooth and traits.chance(0.25)) + traits.member.normal(0, 0.05)
    sketch.fill(radius * np.exp(1j * (2 * np.pi * np.arange(len(radius)) / len(radius) + twist * radius)))


def pebble(traits: Traits, sketch: Sketch) -> None:
    """An irregular outline, smooth or angular."""
    corners = traits.count(3, 12)
    angles = 2 * np.pi * (np.arange(corners) + traits.several(corners, -0.35, 0.35)) / corners
    points = (1 - traits.several(corners, 0, 1) * traits.between(0.1, 0.85)) * np.exp(1j * angles)
    for _ in range(3 * traits.chance(0.6)):
        points = np.stack([3 * points + np.roll(points, 1), 3 * points + np.roll(points, -1)], 1).ravel() / 4
    sketch.fill(points.real + 1j * points.imag * traits.between(0.3, 1))
