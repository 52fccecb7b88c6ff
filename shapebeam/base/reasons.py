"""The stable codes in the failures table."""

from enum import StrEnum


class Reason(StrEnum):
    UNREADABLE = "unreadable"
    DAMAGED_ARCHIVE = "damaged_archive"
    UNSUPPORTED = "unsupported"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    EMPTY_FILE = "empty_file"
    DAMAGED_IMAGE = "damaged_image"
    BAD_OUTLINE = "bad_outline"
    BAD_MASK = "bad_mask"
    BLANK = "blank"
    NO_SILHOUETTE = "no_silhouette"
    INTERNAL_ERROR = "internal_error"
    WORKER_DIED = "worker_died"
    ID_COLLISION = "id_collision"


PASSING = frozenset({Reason.UNREADABLE})
"""Failures that can end while the file stays the same, so every run tries again."""
INCOMPLETE = frozenset({Reason.UNREADABLE, Reason.DAMAGED_ARCHIVE})
"""Failures of a source rather than of an image. Rows read from it earlier are kept."""
