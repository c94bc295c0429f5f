"""What the benchmark scripts share."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any


def median_seconds(call: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    times = []
    for value in inputs:
        start = time.perf_counter()
        call(value)
        times.append(time.perf_counter() - start)
    return statistics.median(times)
