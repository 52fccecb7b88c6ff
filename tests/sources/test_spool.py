from dataclasses import replace

from shapebeam.base.storage import Folder
from shapebeam.schemas.settings import Source
from shapebeam.sources.entries import Entry, Span
from shapebeam.sources.spool import Spool
from shapebeam.sources.units import Unit, fetch, held, spooled

ARCHIVE = Entry(Source(location="/in", key="/in"), "a.tgz", "", "a.tgz", Span("/in/a.tgz", 1))


def test_masks_and_sidecars_stay_out_of_the_job_graph(tmp_path):
    entry = replace(ARCHIVE, content=b"photo", masks=(b"{}" * 10_000,), sidecar={"notes": "é" * 10_000})
    light = spooled(Unit("", (entry,)), Folder(str(tmp_path)))
    assert len(repr(light)) < 2000
    assert fetch(light.entries) == [entry]


def test_an_unpacked_archive_goes_when_its_last_unit_is_done(tmp_path):
    spool = Spool(Folder(str(tmp_path)))
    members = held([replace(ARCHIVE, member=name, content=b"photo") for name in "ab"], spool.folder_for(ARCHIVE))
    for left, entry in zip((1, 0), list(spool.counted(ARCHIVE, members)), strict=True):
        spool.release(Unit("", (entry,)))
        assert len(list(spool.folder.files())) == left
