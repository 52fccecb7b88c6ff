"""What the API takes and returns. Ids are strings, as JSON cannot hold 64 bits."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from shapebeam.base.arrays import Array
from shapebeam.curating.mending import Stroke

_Text = Annotated[str, Field(max_length=1000)]
_EXAMPLES = 5


class Choice(BaseModel):
    where: list[str] = Field(default=[], max_length=20, description="Conditions such as label=vase or length>=20.")
    find: _Text = Field(default="", description="Part of a shape's name, label or fields.")


class Listing(Choice):
    offset: int = Field(default=0, ge=0, lt=2**62)
    limit: int = Field(default=60, ge=1, le=500)

    def page_of(self, positions: Array) -> Array:
        return positions[self.offset :][: self.limit]


class Colouring(Choice):
    colour: str = Field(default="label", description="The label, or a field, whose value each point is to have.")


class Ranking(BaseModel):
    k: int = Field(default=24, ge=1, le=200)
    rank: Literal["vector", "match", "diffusion"] = "match"
    where: list[str] = Field(default=[], max_length=20, description="Conditions such as label=vase or length>=20.")
    fragment: bool = Field(
        default=False, description="The query is a broken piece or an open curve. `rank` is ignored."
    )
    format: Literal["json", "csv"] = "json"


class Upload(Ranking):
    kind: Literal["image", "outline", "path"] = Field(default="image", description="A path is a figure's `outline`.")
    silhouette: Literal["auto", "alpha", "mask", "light", "dark", "drawing", "backdrop", "saliency"] = "auto"
    invert: bool = False


class Figure(BaseModel):
    outline: str = Field(description="SVG path data, within a circle of radius 50 about the origin.")
    method: str
    confidence: float


class Row(Figure):
    id: str
    source: str
    member: str
    page: int
    object: int
    object_name: str | None
    caption: str = Field(description="What tells it from the other shapes of its source.")
    label: str | None
    fields: dict[str, str]
    width: int | None
    height: int | None
    bytes: int | None
    excluded: bool = Field(default=False, description="An edit has just excluded it, and the next version lacks it.")
    reason: str | None = Field(default=None, description="Why it is in this list.")
    suggestion: str | None = Field(default=None, description="A label that it may have instead.")


class Detail(Row):
    rings: list[list[tuple[float, float]]]
    has_picture: bool
    shape_length: float | None
    shape_width: float | None
    shape_area: float | None
    unit: str | None
    predicted_label: str | None = None
    probability: float | None = None


class Found(BaseModel):
    note: str | None = Field(default=None, description="Why nothing was found.")


class Hit(Row):
    score: float
    angle: float = Field(description="Degrees counter-clockwise that lay the query, mirrored first if need be, on it.")
    mirrored: bool
    edge_fit: float | None = Field(default=None, description="The share of a fragment's edge that fits this shape.")
    piece: str | None = Field(default=None, description="Where the fragment lies, as path data beside `outline`.")


class Answer(Found):
    query: Figure
    is_open: bool = Field(default=False, description="The query was taken for an open curve.")
    probabilities: dict[str, float] = Field(description="Of the five likeliest classes, if the model has classes.")
    hits: list[Hit]


class Rows(Found):
    total: int
    sampled_from: int | None = Field(default=None, description="How many there are, if these are only a sample.")
    rows: list[Row]


class Groups(Found):
    total: int
    groups: list[list[Row]]
    sizes: list[int]


class Failure(BaseModel):
    source: str
    member: str
    code: str
    reason: str


class Failures(BaseModel):
    total: int
    failures: list[Failure]


class Point(BaseModel):
    id: str
    member: str
    caption: str
    label: str | None
    value: str | None
    outline: str
    x: float
    y: float


class Space(Found):
    total: int
    shares: list[float] = Field(description="Of the variance, along x and y.")
    points: list[Point]


class State(BaseModel):
    version: str
    shapes: int
    fields: list[str]
    may_edit: bool
    waiting: int = Field(description="Edits that are stored, but not in the tables yet.")
    problem: str | None


class Wish(BaseModel):
    """What is left out stays as it is. An empty text takes a label or a field away."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")
    ids: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field(min_length=1, max_length=10_000)
    label: _Text | None = None
    fields: dict[_Text, _Text] = Field(default={}, max_length=100)
    shape: list[list[tuple[float, float]]] | None = None
    exclude: bool | None = None


class Strokes(BaseModel):
    strokes: list[Stroke] = Field(max_length=500)


class Edited(BaseModel):
    edit: str
    rows: list[Row]


class Past(BaseModel):
    edit: str
    made: datetime
    change: str = Field(description="Of its first shape.")
    count: int = 0
    examples: dict[str, str] = Field(default={}, description="The captions of its first shapes, by id.")
    states: dict[str, int] = {}

    def add(self, identity: str, caption: str, state: str) -> None:
        self.count, self.states[state] = self.count + 1, self.states.get(state, 0) + 1
        if len(self.examples) < _EXAMPLES:
            self.examples[identity] = caption


class History(BaseModel):
    total: int
    edits: list[Past]
