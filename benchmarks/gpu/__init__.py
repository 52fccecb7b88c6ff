"""Every check and benchmark of the GPU path, in one command: `python -m benchmarks.gpu`."""
