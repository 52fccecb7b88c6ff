"""Beam's DaskRunner on a client of our own."""

from typing import Any

import distributed
from apache_beam.runners.dask.dask_runner import DaskRunner, DaskRunnerResult
from apache_beam.runners.dask.overrides import dask_overrides
from apache_beam.runners.runner import PipelineState


class ClientRunner(DaskRunner):
    """The stock runner opens a client for each pipeline and never closes it, cannot be given keys, refuses
    notebooks, and keeps every stage's output to the end. This one shares a client and fuses the stages.
    """

    client: distributed.Client

    def run_pipeline(self, pipeline: Any, options: Any) -> DaskRunnerResult:
        pipeline.replace_all(dask_overrides())
        visitor = self.to_dask_bag_visitor({"partition_size": 1})
        pipeline.visit(visitor)
        # Counting each task's results leaves nothing to send back.
        counts = list(visitor.bags.values())[-1].map_partitions(_count)
        return _Result(self.client, self.client.compute(counts.to_delayed()))


class _Result(DaskRunnerResult):
    def wait_until_finish(self, duration: None = None) -> Any:
        for future in self.futures:
            future.exception()  # Waits, so that one task's failure does not cancel the rest.
        self.client.gather(self.futures)
        self._state = PipelineState.DONE
        return self._state


def _count(results: Any) -> list[int]:
    return [len(list(results))]
