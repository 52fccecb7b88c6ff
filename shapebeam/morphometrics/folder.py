"""The folder of an analysis. It lists its own files, as they differ from run to run and users add theirs."""

from collections.abc import Sequence

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.ownership import MARKS_FOLDER, mark_folder, own_file
from shapebeam.base.storage import Folder

COMMAND = "analyse"
_LIST = f"{MARKS_FOLDER}/{COMMAND}-files"


def earlier_files(folder: Folder, names: Sequence[str]) -> list[str]:
    """Those of the last run. It is an error if anyone else's file has one of the new `names`."""
    listed = folder.read(_LIST).decode(errors="replace").splitlines() if folder.exists(_LIST) else []
    present = {file.path for file in folder.files()}
    if foreign := sorted(present.intersection(names).difference(listed)):
        raise ShapebeamError(f"{folder / foreign[0]} exists and is not shapebeam's; choose another --out")
    earlier = sorted(present.intersection(listed))
    for name in earlier:
        if name.endswith((".svg", ".pdf", ".html")):  # These show whether someone has saved another over them.
            own_file(folder / name)
    return earlier


def start_afresh(folder: Folder, earlier: Sequence[str], names: Sequence[str]) -> None:
    """So that no old figure is taken for a result of this run."""
    mark_folder(folder, COMMAND)
    folder.delete(earlier)
    folder.write(_LIST, "\n".join(names).encode())
