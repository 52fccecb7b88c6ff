"""Map the top-level folders into the one package that lands in site-packages."""

from setuptools import find_packages, setup

MAPPED = ("pipelines", "transforms", "schemas")

# The links in shapebeam/ are for editors and mypy; a clone may lack them.
core = find_packages(include=["shapebeam*"], exclude=[f"shapebeam.{name}*" for name in MAPPED])

setup(
    packages=core + [f"shapebeam.{name}" for name in MAPPED] + ["shapebeam.pipelines.engines"],
    package_dir={"shapebeam": "shapebeam"} | {f"shapebeam.{name}": name for name in MAPPED},
)
