"""Where pipelines run: in this process, on Dask, or on any other Beam runner."""
