import pytest

import shapebeam


@pytest.fixture(scope="session")
def model(collection, tmp_path_factory):
    shapebeam.train(collection, out := tmp_path_factory.mktemp("model"))
    return out
