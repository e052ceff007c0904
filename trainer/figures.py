"""Measured figures as the cells of a table."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from wideep.core.metrics import Accuracy

COLUMNS = {
    "mean_m": "Mean (m)",
    "median_m": "Median",
    "p90_m": "90%",
    "building_hit_rate": "Building (%)",
    "floor_hit_rate": "Floor (%)",
    "zone_hit_rate": "Zone (%)",
}


def mean_and_margin(values: Sequence[float]) -> tuple[float, float]:
    """The margin is half of the mean's 95% interval, by Student's t; 0 for one value."""
    count = len(values)
    margin = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(count) if count > 1 else 0
    return float(np.mean(values)), float(margin)


def accuracy_table(rows: Sequence[Sequence[Accuracy]]) -> tuple[list[str], list[list[str]]]:
    """The header and the cells, for each row's runs. A figure that applies to no row is left out."""
    fields = [
        name for name in COLUMNS if any(getattr(run, name) is not None for runs in rows for run in runs)
    ]
    return [COLUMNS[name] for name in fields], [[_cell(runs, name) for name in fields] for runs in rows]


def _cell(runs: Sequence[Accuracy], field: str) -> str:
    values = [getattr(run, field) for run in runs]
    if not values or None in values:
        return ""
    factor, digits = (1, 2) if field.endswith("_m") else (100, 1)
    mean, margin = (f"{factor * one:.{digits}f}" for one in mean_and_margin(values))
    return f"{mean} ±{margin}" if len(runs) > 1 else mean


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table that reads well in a terminal too: the first column to the left, the rest to the right."""
    rows = [[" ".join(cell.replace("|", r"\|").split()) for cell in row] for row in rows]
    first, *rest = (max(3, *map(len, column)) for column in zip(header, *rows, strict=True))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in rest)]
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], rest)] for row in (header, rule, *rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
