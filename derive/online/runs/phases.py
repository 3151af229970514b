"""The plateau and the convergence time, read from the generalization error along a run."""

from math import nan

import numpy as np

#: The error stays within this factor of its level on a plateau, and later falls below this fraction.
BAND = 1.05
ESCAPE = 0.75


def phases(times: np.ndarray, errors: np.ndarray, threshold: float) -> dict[str, float]:
    """NaN stands for what did not happen within the run."""
    logs = np.log(np.maximum(errors, threshold / 1000))
    start, end, level = _plateau(times, logs, np.log(threshold))
    below = np.flatnonzero(errors <= threshold)
    return {
        "convergence_time": _crossing(times, logs, below[0] - 1, np.log(threshold)) if below.size else nan,
        "plateau_length": end - start,
        "plateau_start": start,
        "plateau_error": float(np.exp(level)),
        "final_error": float(errors[-1]),
    }


def resting_since(times: np.ndarray, errors: np.ndarray) -> float:
    """When the error last came within the band around its final value."""
    distance = np.abs(np.log((errors + 1e-300) / (errors[-1] + 1e-300)))
    return _crossing(times, distance, np.flatnonzero(distance > np.log(BAND)).max(initial=-1), np.log(BAND))


def _plateau(times: np.ndarray, logs: np.ndarray, floor: float) -> tuple[float, float, float]:
    """Of the places where the error is locally flattest and later escapes, the one it stays near longest."""
    slopes = np.abs(np.diff(logs) / np.diff(times))
    escapes = np.minimum.accumulate(logs[::-1])[::-1] < logs + np.log(ESCAPE)
    flattest = 1 + np.flatnonzero((slopes[1:-1] <= slopes[:-2]) & (slopes[1:-1] <= slopes[2:]))
    seen = ~escapes | (logs < floor + np.log(100))
    found = []
    for middle in flattest[np.argsort(slopes[flattest])]:
        if seen[middle]:
            continue
        distance = np.abs(logs - logs[middle])
        outside = np.flatnonzero(distance > np.log(BAND))
        before, after = outside[outside < middle].max(initial=-1), outside[outside > middle].min()
        seen[before + 1 : after] = True
        start, end = (_crossing(times, distance, edge, np.log(BAND)) for edge in (before, after - 1))
        # An error that falls steadily crosses every band too, but no faster afterwards.
        if slopes[after - 1 :].max() > 2 * slopes[middle]:
            found.append((start, end, float(logs[middle])))
    return max(found, key=lambda plateau: plateau[1] - plateau[0], default=(nan, nan, nan))


def _crossing(times: np.ndarray, values: np.ndarray, before: int, level: float) -> float:
    """Where the values pass the level, between the sample `before` and the next."""
    if before < 0:
        return float(times[0])
    fraction = (level - values[before]) / (values[before + 1] - values[before])
    return float(times[before] + fraction * (times[before + 1] - times[before]))
