"""Annotation files that are not read, each refused by what it is."""

_EXPORT = "export it as COCO, LabelMe, YOLO polygons or mask images"
_BY_SUFFIX = {
    "xml": "XML, as Pascal VOC and CVAT write it",
    "csv": "a table",
    "geojson": "GeoJSON",
    "ndjson": "Labelbox's NDJSON",
    "jsonl": "JSON lines",
    "npy": "a NumPy array, as Cellpose writes it",
    "npz": "NumPy's arrays",
    "mat": "MATLAB's data",
    "h5": "HDF5",
    "nii": "NIfTI",
    "yaml": "a data set's settings; for YOLO, use a template such as labels/{stem}.txt",
}
_BY_WORDS = {
    b'"FeatureCollection"': "GeoJSON",
    b'"geometry"': "GeoJSON",
    b'"shape_attributes"': "the JSON of the VGG Image Annotator",
    b'"from_name"': "Label Studio's own JSON",
    b'"polygonlabels"': "Label Studio's own JSON",
    b'"classTitle"': "Supervisely's JSON",
    b'"imgHeight"': "Cityscapes' JSON",
    b'"segments_info"': "panoptic COCO, whose shapes are in its PNG files",
    b'"imagePath"': "LabelMe's JSON of one picture; give --masks '{stem}.json'",
}


def refusal_by_suffix(suffix: str) -> str | None:
    return _refusal(_BY_SUFFIX[suffix]) if suffix in _BY_SUFFIX else None


def refusal_by_content(data: bytes) -> str:
    """For JSON of a kind that is not read."""
    return _refusal(next((kind for words, kind in _BY_WORDS.items() if words in data), "JSON of an unknown kind"))


def _refusal(kind: str) -> str:
    return f"it is {kind}" if ";" in kind else f"it is {kind}, which shapebeam does not read; {_EXPORT}"
