"""What a search returns, as records, tables and pictures."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from PIL import Image

from shapebeam.base.arrays import Array
from shapebeam.base.outputs import png_bytes
from shapebeam.geometry.rings import Shape
from shapebeam.rendering.originals import original_picture
from shapebeam.rendering.sheets import TILE, Tile, contact_sheet, laid_image, outlined_image, silhouette_image
from shapebeam.schemas.captions import caption
from shapebeam.schemas.tables import TEXT_MAP

SHEET_QUERIES, _SHEET_HITS = 50, 20


@dataclass(frozen=True)
class Hit:
    id: int
    source: str
    member: str
    label: str | None
    score: float
    angle: float
    """Degrees counter-clockwise by which the query, mirrored first if need be, is turned to lie like this shape."""
    mirrored: bool
    page: int
    object: int
    fields: dict[str, str]
    shape: Shape = field(repr=False, compare=False)
    match: bool | None = None
    """Whether a CID score is within its learned tolerance."""
    origin: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """The columns by which its picture is found."""
    object_name: str | None = None
    edge_fit: float | None = None
    """The share of a fragment's edge that lies on this shape's outline."""
    piece: Array | None = field(default=None, repr=False, compare=False)
    """Where a fragment lies: the points of its edge, in this shape's coordinates."""

    def as_json(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name not in ("shape", "origin")}
        values["piece"] = None if self.piece is None else [[float(f"{v:.5g}") for v in xy] for xy in self.piece[::2]]
        absent = [name for name in ("match", "edge_fit", "piece") if values[name] is None]
        return {name: value for name, value in values.items() if name not in absent} | {"id": str(self.id)}


@dataclass(frozen=True)
class Answer:
    """The hits for one shape of a query, best first, or why there are none."""

    source: str
    member: str
    hits: tuple[Hit, ...] = ()
    error: str | None = None
    page: int = 0
    object: int = 0
    confidence: float = 1.0
    shape: Shape = field(default_factory=list, repr=False, compare=False)
    origin: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    object_name: str | None = None
    method: str | None = None
    """How its silhouette was found."""
    note: str | None = None
    """Why there are no hits."""
    embedding: Array | None = field(default=None, repr=False, compare=False)
    """The query, if it was an embedding. It then has no shape, and the `angle` of its hits is NaN."""

    def as_json(self) -> dict[str, Any]:
        origin = {"source": self.source, "member": self.member}
        if self.error:
            return origin | {"error": self.error}
        place = {"page": self.page, "object": self.object, "object_name": self.object_name}
        return origin | place | {"confidence": round(self.confidence, 3), "hits": [hit.as_json() for hit in self.hits]}


_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("query_source", "query_member"), pa.string()),
        **dict.fromkeys(("query_page", "query_object", "rank"), pa.int32()),
        "id": pa.int64(),
        **dict.fromkeys(("source", "member", "label"), pa.string()),
        **dict.fromkeys(("score", "angle"), pa.float64()),
        "mirrored": pa.bool_(),
        "fields": TEXT_MAP,
        **dict.fromkeys(("page", "object"), pa.int32()),
        **dict.fromkeys(("object_name", "query_object_name"), pa.string()),
        "edge_fit": pa.float64(),
    }
)


class Results(list[Answer]):
    """An answer for each query. A notebook shows them as pictures."""

    def to_arrow(self) -> pa.Table:
        """A row for each hit."""
        rows = [
            {f"query_{name}": value for name, value in vars(answer).items()} | vars(hit) | {"rank": rank}
            for answer in self
            for rank, hit in enumerate(answer.hits, 1)
        ]
        return pa.Table.from_pylist(rows, _SCHEMA)

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas(maps_as_pydicts="lossy")

    def sheet(self) -> Image.Image:
        """The first 50 queries, each followed by its first 20 hits. Outlines are drawn over their photos."""
        return contact_sheet(
            [
                [Tile(_picture(answer, "#1d4ed8"), f"{caption(vars(answer))}\nquery")]
                + [_tile(hit) for hit in answer.hits[:_SHEET_HITS]]
                for answer in [answer for answer in self if not answer.error][:SHEET_QUERIES]
            ]
        )

    def _repr_png_(self) -> bytes:
        return png_bytes(self.sheet())


def _tile(hit: Hit) -> Tile:
    if hit.piece is None:
        return Tile(_picture(hit, "#1f2937"), f"{caption(vars(hit))}\n{hit.score:.3f}")
    words = f"{caption(vars(hit))}\n{hit.score:.3f}; {hit.edge_fit:.0%} of the edge"
    return Tile(laid_image(hit.shape, hit.piece), words)


def _picture(found: Answer | Hit, colour: str) -> Image.Image:
    """A plain silhouette of this colour stands in for a mask, an outline, or a photo that is out of reach."""
    if not found.shape:
        return Image.new("RGB", (TILE, TILE), "white")
    photo = None if found.origin.get("method", "mask") == "mask" else original_picture(found.origin)
    return outlined_image(photo, [found.shape], whole=False) if photo else silhouette_image(found.shape, colour=colour)
