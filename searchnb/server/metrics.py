"""Counts requests for Prometheus. Workers add up their counts through files in a shared folder."""

import json
import os
import threading
import uuid
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric

_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_SECONDS = len(_BOUNDS) + 1  # a series has a count for each bucket, and then the total time
_TOTALS = {"texts": "Texts classified.", "writes": "Writes acknowledged."}

Series = dict[tuple[str, int], list[float]]  # by route and status


def _new_series() -> list[float]:
    return [0] * (_SECONDS + 1)


class Metrics:
    """Only the event loop counts. The client library's own counters would cost it too much."""

    def __init__(self, folder: str | None) -> None:
        self.totals = dict.fromkeys(_TOTALS, 0)
        self._series: Series = defaultdict(_new_series)
        self._file = Path(folder, f"{uuid.uuid4().hex}.json") if folder else None
        self._lock = threading.Lock()

    def count(self, route: str, status: int, seconds: float) -> None:
        series = self._series[route, status]
        series[bisect_left(_BOUNDS, seconds)] += 1
        series[_SECONDS] += seconds

    def _own(self) -> dict[str, Any]:
        series = [[*key, list(values)] for key, values in self._series.copy().items()]
        return {"totals": dict(self.totals), "series": series}

    def share(self) -> None:
        """Let the other workers see this one's counts. If it fails, the next time will do."""
        if self._file:
            with self._lock, suppress(OSError):
                staged = self._file.with_suffix(".new")
                staged.write_text(json.dumps(self._own()), "utf-8")
                os.replace(staged, self._file)

    def _of_all_workers(self) -> list[dict[str, Any]]:
        if not self._file:
            return [self._own()]
        self.share()  # every count comes from a file, so none falls when another worker answers
        return [json.loads(file.read_bytes()) for file in self._file.parent.glob("*.json")]

    def exposition(self, info: dict[str, Any]) -> bytes:
        return generate_latest(_Collector(self._of_all_workers(), info))


class _Collector:
    def __init__(self, workers: list[dict[str, Any]], info: dict[str, Any]) -> None:
        self._workers, self._info = workers, info

    def collect(self) -> Iterator[Metric]:
        requests: Counter[tuple[str, int]] = Counter()
        times: dict[str, list[float]] = defaultdict(_new_series)
        for worker in self._workers:
            for route, status, values in worker["series"]:
                requests[route, status] += sum(values[:_SECONDS])
                times[route] = [a + b for a, b in zip(times[route], values, strict=True)]
        counter = CounterMetricFamily(
            "searchnb_requests", "Requests answered.", labels=["route", "status"]
        )
        for (route, status), count in sorted(requests.items()):
            counter.add_metric([route, str(status)], count)
        yield counter
        histogram = HistogramMetricFamily(
            "searchnb_request_seconds", "Time to answer a request.", labels=["route"]
        )
        for route, values in sorted(times.items()):
            buckets = zip([*map(str, _BOUNDS), "+Inf"], accumulate(values[:_SECONDS]), strict=True)
            histogram.add_metric([route], list(buckets), values[_SECONDS])
        yield histogram
        for name, about in _TOTALS.items():
            total = sum(worker["totals"][name] for worker in self._workers)
            yield CounterMetricFamily(f"searchnb_{name}", about, total)
        yield GaugeMetricFamily("searchnb_commit", "The newest commit.", self._info["commit"])
        yield GaugeMetricFamily("searchnb_documents", "Documents held.", self._info["documents"])
        yield GaugeMetricFamily("searchnb_classes", "Classes held.", len(self._info["classes"]))
