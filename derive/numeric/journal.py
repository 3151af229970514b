"""The finished points of unfinished work, kept in the cache folder so that it can resume."""

import pickle
import shutil
from hashlib import sha256
from typing import Any

from derive.numeric.cache import cache_folder, read_entry, store_entry


class Journal:
    """One checksummed file per point. Work with the same `repr(key)` shares them."""

    def __init__(self, key: object) -> None:
        self.folder = cache_folder() / "unfinished" / sha256(repr(key).encode()).hexdigest()[:32]

    def finished(self) -> dict[int, Any]:
        payloads = {int(path.name): read_entry(path) for path in self.folder.glob("[0-9]*")}
        return {number: pickle.loads(payload) for number, payload in payloads.items() if payload is not None}

    def record(self, number: int, result: object) -> None:
        store_entry(self.folder / str(number), result)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
