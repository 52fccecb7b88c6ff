"""How shapebeam behaves within someone else's program."""

import inspect
import struct
import subprocess
import sys
import threading
import traceback
import warnings
import zlib

import click
import numpy as np
import pytest
from helpers import encoded, mask_of, png, write
from PIL import Image, PngImagePlugin

import shapebeam
from shapebeam.base.quiet import quietly
from shapebeam.cli import shapebeam as commands
from shapebeam.generated import generate


@pytest.mark.parametrize("name", commands.commands)
def test_every_option_of_a_command_is_a_keyword_of_its_function(name, collection, model, pictures, tmp_path):
    parameters = inspect.signature(function := getattr(shapebeam, name)).parameters
    options = {option.name: option for option in commands.commands[name].params if option.name != "as_json"}
    for option in options.values():
        if isinstance(option, click.Option):
            assert option.opts[0].lstrip("-").replace("-", "_") in (option.name, option.name.removesuffix("s"))
    rest = options.keys() - parameters.keys()
    if not rest:
        return
    # The other options go into **options. An unknown one that sorts last is named only if all of them are known.
    values = {"collection": collection, "model": model, "sources": pictures, "queries": pictures}
    required = [one.name for one in parameters.values() if one.default is one.empty and one.kind != one.VAR_KEYWORD]
    arguments = {name: values.get(name, tmp_path / "new") for name in required}
    with pytest.raises(shapebeam.UsageError, match="unknown option 'zzz'"):
        next(iter(function(**arguments, **dict.fromkeys(rest), zzz=1)))


def test_status_lists_and_review_limits(tmp_path):
    speck = np.pad(np.full((6, 6), 255, np.uint8), 30)
    files = {"good.png": png(0), "speck.png": encoded(speck), "other.png": encoded(speck[1:]), "bad.png": b"?"}
    shapebeam.ingest(write(tmp_path / "in", files), out := tmp_path / "out")
    assert shapebeam.status(out, doubtful=True)["confidence"].to_pylist() == [0.4, 0.4]
    assert shapebeam.status(out, failures=True)["member"].to_pylist() == ["bad.png"]
    assert shapebeam.review(out, k=1) == shapebeam.review(out)[:1]


def test_a_function_that_needs_a_path_says_so(tmp_path):
    with pytest.raises(shapebeam.UsageError, match="a path or URL is needed"):
        shapebeam.ingest(np.ones((9, 9)), tmp_path)


@pytest.mark.parametrize("error", [shapebeam.ShapebeamError("it broke"), OSError(28, "it broke")], ids=repr)
def test_an_error_in_a_pipeline_comes_without_beam(error, pictures, tmp_path, monkeypatch, caplog):
    def fail(*_):
        raise error

    monkeypatch.setattr("shapebeam.stages.extract.outcomes", fail)
    with pytest.raises(type(error), match=r"it broke$") as raised:
        shapebeam.segment(pictures / "leaf-1", tmp_path / "masks", workers=1)
    assert "apache_beam" not in "".join(traceback.format_exception(raised.value))
    assert not [record for record in caplog.records if record.exc_info]


def test_the_functions_need_no_beam_and_leave_pillow_and_warnings_alone():
    code = """
import io, sys, warnings
from PIL import Image, PngImagePlugin
limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
import shapebeam
data = sys.stdin.buffer.read()
shapebeam.compare(data, data)
assert "apache_beam" not in sys.modules
assert limits == (Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK)
Image.MAX_IMAGE_PIXELS = 10_000
Image.open(io.BytesIO(data))
"""
    result = subprocess.run([sys.executable, "-c", code], input=png(0), capture_output=True)
    assert result.returncode == 0, result.stderr
    assert b"DecompressionBombWarning" in result.stderr


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("place", [33, -12], ids=["before the pixels", "after them"])
def test_files_beyond_pillows_limits_are_read_and_the_limits_stay(place, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    note, text_limit = b"zTXtnote\0\0" + zlib.compress(b"x" * 3_000_000), PngImagePlugin.MAX_TEXT_CHUNK
    chunk = struct.pack(">I", len(note) - 4) + note + struct.pack(">I", zlib.crc32(note))
    data = encoded(mask_of(generate(0, 0)))
    assert shapebeam.silhouette(data[:place] + chunk + data[place:]).width == 200
    assert Image.MAX_IMAGE_PIXELS == 1000
    assert text_limit == PngImagePlugin.MAX_TEXT_CHUNK


def test_only_the_thread_that_decodes_is_silenced():
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        with quietly():
            warnings.warn("ours", stacklevel=1)
            (other := threading.Thread(target=warnings.warn, args=["theirs"])).start()
            other.join()
        warnings.warn("later", stacklevel=1)
    assert [str(warning.message) for warning in heard] == ["theirs", "later"]
