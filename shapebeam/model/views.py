"""What SCN is shown of each shape."""

from dataclasses import dataclass

from shapebeam.base.arrays import Array


@dataclass(frozen=True)
class Views:
    """Evenly turned views of each shape. They are turned where they are used, so that a GPU is sent little."""

    canvases: Array
    """uint8 pictures (shapes, side, side), at twice the size of a view."""
    count: int

    def render(self) -> Array:
        """float32 pictures (shapes, count, side / 2, side / 2) in [0, 1]."""
        import torch

        from shapebeam.model.scn.views import turn

        return turn(torch.from_numpy(self.canvases), self.count).numpy()
