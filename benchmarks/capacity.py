"""The capacity of the tiling-like algorithm. Time should grow no faster than K."""

from collections.abc import Iterator
from time import process_time

import derive
from benchmarks._timing import duration, print_table, require

SIZES = {"spherical-rs": (400, 4000, 100_000), "spherical-1rsb": (300,)}
#: This takes over a minute, so only `python -m benchmarks.capacity` runs it.
LARGE = {"spherical-1rsb": (300, 3000)}


def rows(models: dict[str, tuple[int, ...]]) -> Iterator[dict[str, object]]:
    for name, sizes in models.items():
        derive.load(name).eval("capacity.tiling", K=2)  # the derivation is not timed
        for K in sizes:
            model, start = derive.load(name), process_time()
            capacity = model.eval("capacity.tiling", K=K)
            seconds = process_time() - start
            built = model.construct("tiling", alpha=K * capacity * (1 - 1e-9))
            require(len(built["unit"]) == K, f"the size of the network of {name} and K = {K}")
            yield {"Model": name, "K": K, "capacity": f"{capacity:.6f}", "time": duration(seconds)}


def main() -> None:
    print_table(rows(SIZES))


if __name__ == "__main__":
    print_table(rows(SIZES | LARGE))
