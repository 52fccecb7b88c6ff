from itertools import count, islice

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from shapebeam.base.arrays import one_blas_thread
from shapebeam.base.threads import in_threads


def test_results_come_in_order_and_work_keeps_only_a_little_ahead():
    endless = count()
    assert list(islice(in_threads(lambda n: n * n, endless), 200)) == [n * n for n in range(200)]
    assert next(endless) < 300


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda n: 1 / n, range(-5, 5)))


def test_blas_gets_its_threads_back_though_the_work_limits_them_too():
    def work(_):
        with one_blas_thread():
            return sum(range(50_000))

    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        list(in_threads(work, range(100)))
        assert threadpool_info() == before
