import contextlib
import io
import os
import sys
from types import SimpleNamespace

import hypothesis
import pytest
from helpers import specimens, write

import shapebeam
from shapebeam.base.allocator import keep_freed_memory
from shapebeam.cli import main

keep_freed_memory()  # As the command does.

# A storage client without keys would ask a cloud's metadata address for them. Child processes inherit these.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_ALLOW_HTTP="true",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_METADATA_ENDPOINT="http://127.0.0.1:9",
)

# Property tests are seeded and quick. `--hypothesis-profile fuzz` tries many more inputs, and new ones each time.
_ALWAYS = {"deadline": None, "database": None, "suppress_health_check": list(hypothesis.HealthCheck)}
hypothesis.settings.register_profile("quick", max_examples=60, derandomize=True, **_ALWAYS)
hypothesis.settings.register_profile("fuzz", max_examples=5000, derandomize=False, **_ALWAYS)
if hypothesis.settings.get_current_profile_name() != "fuzz":
    hypothesis.settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """Seven species of eight members, in a folder each. Tests must not change it."""
    return write(tmp_path_factory.mktemp("pictures"), specimens(range(7), range(8)))


@pytest.fixture(scope="session")
def collection(pictures, tmp_path_factory):
    out = tmp_path_factory.mktemp("collection")
    shapebeam.ingest(pictures, out)
    return out


@pytest.fixture
def cli(monkeypatch):
    """The command line in this process, which saves importing PyTorch for each call."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["shapebeam", *map(str, arguments)])
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as ended:
            main()
        return SimpleNamespace(code=int(ended.value.code or 0), out=out.getvalue(), err=err.getvalue())

    return call
