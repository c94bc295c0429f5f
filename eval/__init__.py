"""The paper's benchmarks, scored the way the field does, and their metrics as `evaluate` modules."""

from .benchmarks import BENCHMARKS
from .metrics import METRICS, metric_path
from .report import Report
from .running import evaluate

__all__ = ["BENCHMARKS", "METRICS", "Report", "evaluate", "metric_path"]
