"""What the API takes and returns. Ids are strings, as JSON cannot hold 64 bits."""

from typing import Literal

from pydantic import BaseModel, Field


class Listing(BaseModel):
    where: list[str] = Field(default=[], max_length=20, description="Conditions such as label=vase or length>=20.")
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=60, ge=1, le=500)


class Ranking(BaseModel):
    k: int = Field(default=24, ge=1, le=200)
    rank: Literal["vector", "match", "diffusion"] = "match"
    where: list[str] = Field(default=[], max_length=20, description="Conditions such as label=vase or length>=20.")
    format: Literal["json", "csv"] = "json"


class Upload(Ranking):
    kind: Literal["image", "outline"] = "image"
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


class Hit(Row):
    score: float
    angle: float = Field(description="Degrees counter-clockwise that lay the query, mirrored first if need be, on it.")
    mirrored: bool


class Answer(BaseModel):
    query: Figure
    probabilities: dict[str, float] = Field(description="Of the five likeliest classes, if the model has classes.")
    hits: list[Hit]


class Rows(BaseModel):
    total: int
    rows: list[Row]


class Groups(BaseModel):
    total: int
    groups: list[list[Row]]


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
    outline: str
    x: float
    y: float


class Space(BaseModel):
    shares: list[float] = Field(description="Of the variance, along x and y.")
    points: list[Point]
