import bz2
import gzip
import io
import json
import lzma
import os
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pytest
import zstandard
from helpers import encoded, extracted, extracted_file, mask_of, photo, png, tar_of, write, zip_of

import shapebeam
from shapebeam import ShapebeamError, UsageError
from shapebeam.generated import generate
from shapebeam.schemas.options import ReadOptions
from shapebeam.sources.finding import all_entries, find_files
from shapebeam.sources.units import units
from shapebeam.stages.read import read_unit
from shapebeam.stages.sources import make_sources

FILES = {f"vases/{i}.png": png(2, i) for i in range(3)}
PACKED = {
    "a.tar": tar_of(FILES),
    "a.TGZ": tar_of(FILES, "w:gz"),
    "a.tar.bz2": bz2.compress(tar_of(FILES)),
    "a.tar.xz": lzma.compress(tar_of(FILES)),
    "a.tar.zst": zstandard.compress(tar_of(FILES)),
    "pzstd.tar.zst": struct.pack("<III", 0x184D2A50, 4, 0) + zstandard.compress(tar_of(FILES)),
    "unpacked-by-a-browser.tar.gz": tar_of(FILES),
    "really-compressed.tar": tar_of(FILES, "w:gz"),
    "dotted.tar": tar_of({f"./{name}": data for name, data in FILES.items()}),
    "a [1].zip": zip_of(FILES),
    "stored.zip": zip_of(FILES, zipfile.ZIP_STORED),
    "lzma.zip": zip_of(FILES, zipfile.ZIP_LZMA),
    "windows.zip": zip_of({name.replace("/", "\\"): data for name, data in FILES.items()}),
    "a.zip.gz": gzip.compress(zip_of(FILES)),
}


def members(batch):
    return batch.table["member"].to_pylist()


@pytest.mark.parametrize("name", PACKED)
def test_every_kind_of_archive(name, tmp_path):
    batch = extracted_file(tmp_path, name, PACKED[name])
    assert (members(batch), batch.table["label"].to_pylist(), batch.failures) == (list(FILES), ["vases"] * 3, ())


@pytest.mark.parametrize("name", PACKED)
def test_a_cut_or_scrambled_archive_never_loses_files_in_silence(name, tmp_path):
    data, rng = PACKED[name], np.random.default_rng(0)
    end = len(data.rstrip(b"\0"))
    for damaged in [b"", data[: end // 2], data[: end // 1024 * 512], data[: end - 30]] + [
        data[:at] + bytes([data[at] ^ 255]) + data[at + 1 :] for at in rng.integers(end, size=12)
    ]:
        batch = extracted_file(tmp_path, name, damaged)
        assert len(batch.table) == 3 or batch.failures
        assert len(damaged) == len(data) or batch.failures


def test_nested_archives_repeats_and_links(tmp_path):
    buffer = io.BytesIO(tar_of([("a.png", png(0)), ("a.png", png(1)), ("in.zip", zip_of({"b.tgz": PACKED["a.TGZ"]}))]))
    with tarfile.open(fileobj=buffer, mode="a") as tar:
        link = tarfile.TarInfo("link.png")
        link.type, link.linkname = tarfile.SYMTYPE, str(write(tmp_path / "elsewhere", {"a.png": png(3)}) / "a.png")
        tar.addfile(link)
    batch = extracted(write(tmp_path / "in", {"pots/all.tar": buffer.getvalue(), "one.png.gz": gzip.compress(png(4))}))
    inner = [f"pots/all.tar/in.zip/b.tgz/{name}" for name in FILES]
    assert members(batch) == ["one.png.gz", "pots/all.tar/a.png", "pots/all.tar/a.png", *inner]
    assert batch.table["label"].to_pylist() == [None, "pots", "pots", "vases", "vases", "vases"]
    assert len(set(batch.table["id"].to_pylist())) == 6


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.png", ["a.png"]),
        ("*/*.png", ["b/c.png"]),
        ("**/*.png", ["a.png", "b/c.png", "b/d/e.png"]),
        ("[b-c]", ["b/c.png", "b/d/e.png"]),
    ],
)
def test_globs(pattern, expected, tmp_path):
    folder = write(tmp_path / "copy [1]", dict.fromkeys(["a.png", "b/c.png", "b/d/e.png"], png(0)))
    assert members(extracted(folder / pattern)) == expected


def test_odd_names_dead_links_and_loops(tmp_path):
    write(tmp_path, {os.fsdecode(b"caf\xe9 #1.png"): png(0), "壺/\n.png": png(0)})
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "dead.png").symlink_to("nowhere")
    batch = extracted(tmp_path)
    assert members(batch) == ["caf\\xe9 #1.png", "壺/\n.png"]
    assert [(failure.member, failure.code) for failure in batch.failures] == [("dead.png", "unreadable")]


@pytest.mark.parametrize("pack", [None, zip_of])
def test_skipped_files_are_counted_by_kind(pack, tmp_path):
    files = FILES | {"bowls/a.PNG": png(1), "vases/old/b.png": png(1), "a.doc": b"", "._a.png": b"", "Thumbs.db": b""}
    source = write(tmp_path / "in", {"a.zip": pack(files)} if pack else files)
    report = shapebeam.ingest(source, tmp_path / "out", include=["vases"], exclude=["OLD", "2.*"])
    assert (report.rows, report.skipped) == (2, {"excluded": 3, ".doc": 1, "system": 2})


def test_webdataset_sidecars(tmp_path):
    notes = json.dumps({"site": "north", "depth": 3, "label": "ignored"}).encode()
    files = {
        "s/0.cls": b"7\n",
        "s/0.json": notes,
        "s/0.png": png(0),
        "s/1.png": png(1),
        "s/1.json": b"{",
        "s/2.left.png": png(2),
        "s/2.cls": b"8",
    }
    rows = extracted_file(tmp_path, "a.tar", tar_of(files)).table.select(["label", "fields"]).to_pydict()
    assert rows == {"label": ["7", "s", "8"], "fields": [[("site", "north"), ("depth", "3")], [], []]}


MASKS = [mask_of(generate(2 + 7 * i, 0)) for i in range(2)]
PAIRS = {f"photos/{kind}/1.jpg": encoded(photo(m), "JPEG") for kind, m in zip("ab", MASKS, strict=True)}
PAIRS |= {f"masks/{kind}/1.png": encoded(mask) for kind, mask in zip("ab", MASKS, strict=True)}


@pytest.mark.parametrize("layout", ["folder", "beside", "tgz", "zip of masks"])
def test_masks_by_template(layout, tmp_path):
    write(tmp_path / "in", PAIRS)
    source, template = (
        {"folder": tmp_path / "in", "tgz": tmp_path / "a.tgz"}.get(layout, tmp_path / "in/photos"),
        "masks/{stem}.png",
    )
    write(
        tmp_path, {"a.tgz": tar_of(PAIRS, "w:gz"), "m.zip": zip_of({n[6:]: d for n, d in PAIRS.items() if n[0] == "m"})}
    )
    batch = extracted(source, masks=f"{tmp_path}/m.zip/{{stem}}.png" if layout == "zip of masks" else template)
    assert batch.table.select(["label", "method"]).to_pydict() == {"label": ["a", "b"], "method": ["given"] * 2}
    assert batch.table["shape_area"].to_pylist() == pytest.approx([(mask > 0).sum() for mask in MASKS], rel=0.02)


def test_a_corrected_mask_is_read_again(tmp_path):
    shapebeam.ingest(write(tmp_path / "in", PAIRS), tmp_path / "out", masks="masks/{stem}.png")
    write(tmp_path / "in", {"masks/a/1.png": encoded(MASKS[1])})
    report = shapebeam.reindex(tmp_path / "out")
    assert (report.read, report.changed, report.reused) == (1, 1, 0)


def test_an_archive_replaced_between_listing_and_reading_gives_no_wrong_rows(tmp_path):
    (unit,) = units(all_entries(find_files(make_sources(write(tmp_path, {"a.tar": tar_of(FILES)}), ReadOptions()))))
    write(tmp_path, {"a.tar": tar_of({"x.png": bytes(20_000)} | FILES)})
    assert {failure.code for failure in read_unit(unit).failures} == {"unreadable"}


@pytest.mark.parametrize("url", ["s3://key:secret@bucket/a", "https://example.invalid/a.zip?token=secret"])
def test_credentials_in_a_url_are_refused_and_not_repeated(url):
    with pytest.raises(UsageError) as refusal:
        make_sources(url, ReadOptions())
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("folder", "encoding"),
    [("Krüge", "utf-8"), ("壺", "utf-8"), ("Кувшины", "utf-8"), ("é", "utf-8"), ("Krüge", "cp437"), ("épée", "cp437")],
)
def test_zip_names_without_the_flag_for_utf_8(folder, encoding, tmp_path):
    name = folder.encode(encoding)
    data = zip_of({"Q" * len(name) + "/a.png": png(0)}).replace(b"Q" * len(name) + b"/a.png", name + b"/a.png")
    assert extracted_file(tmp_path, "a.zip", data).table["label"].to_pylist() == [folder]


def test_an_empty_text_takes_a_recorded_option_back_and_status_shows_the_rest(tmp_path, cli):
    source, out = write(tmp_path / "in", FILES), tmp_path / "out"
    assert shapebeam.ingest(source, out, include="0.png", y_up=False, pattern="(?P<label>.)").rows == 1
    assert f"Source: {source} --include 0.png --y-down --pattern '(?P<label>.)'\n" in cli("status", out).out
    assert shapebeam.ingest(source, out, include="", pattern="").labels.counts == {"vases": 3}
    assert shapebeam.status(out).options == {str(source): {"y_up": False}}


def test_a_mask_template_that_fits_nothing_commits_nothing(tmp_path):
    with pytest.raises(ShapebeamError, match="--masks fits no photo"):
        shapebeam.ingest(write(tmp_path / "in", FILES), tmp_path / "out", masks="mask/{stem}.png")
    assert not (tmp_path / "out/features").exists()


def test_a_contact_sheet_is_never_input(tmp_path):
    shapebeam.segment(write(tmp_path / "in", FILES), tmp_path / "masks")
    assert shapebeam.ingest(tmp_path / "masks", tmp_path / "out").rows == 3


def test_a_zip_name_in_a_local_code_page_has_its_unicode_form_beside_it(tmp_path):
    stored, member = "ваза/a.png".encode("cp866"), zipfile.ZipInfo("QQQQ/a.png")
    field = struct.pack("<BL", 1, zlib.crc32(stored)) + "ваза/a.png".encode()
    member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    data = zip_of({member: png(0)}).replace(b"QQQQ/a.png", stored)
    assert members(extracted_file(tmp_path, "a.zip", data)) == ["ваза/a.png"]


def test_zips_that_are_joined_are_not_half_read_in_silence(tmp_path):
    (failure,) = extracted_file(tmp_path, "a.zip", zip_of(FILES) + zip_of({"b.png": png(0)})).failures
    assert "several zips" in failure.reason
