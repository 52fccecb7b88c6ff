"""How a part reports."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Trial:
    """What a part is given, and what it has found so far."""

    device: str
    folder: Path
    has_failed: bool = False
    has_missed: bool = False

    def size(self, on_gpu: int, on_processor: int) -> int:
        return on_gpu if self.device == "cuda" else on_processor

    def note(self, what: str, figure: float, verdict: str = "") -> None:
        shown = f"{figure:,.0f}" if abs(figure) >= 100 else f"{figure:.5g}"
        print(f"{what:<60}{shown:>12}  {verdict}".rstrip())

    def check(self, what: str, figure: float, least: float = -float("inf"), most: float = float("inf")) -> None:
        is_right = least <= figure <= most
        self.has_failed |= not is_right
        self.note(what, figure, "ok" if is_right else f"FAILED: not within {least} to {most}")

    def aim(self, what: str, figure: float, target: int) -> None:
        """The targets are for an H100, and an H200 is held to them too."""
        import torch

        card = torch.cuda.get_device_name() if self.device == "cuda" else "the processor"
        if "H100" not in card and "H200" not in card:
            self.note(what, figure, f"no target on {card}")
            return
        self.has_missed |= figure < target
        self.note(what, figure, f"{'MISSED' if figure < target else 'met'}: {target:,} on {card}")
