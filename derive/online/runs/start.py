"""The teacher and the student's first state, from the user's settings and a seed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sympy import Expr

from codegen.function import compile_function
from derive.core.calculus import free_symbols
from derive.core.errors import InputError
from derive.numeric.trajectory import Setting, number

MAX_UNITS = 200
#: Normalised overlaps start within this of zero, as in West's section 5.3.
OVERLAP = 1e-12
#: The index of each axis of each array. Students are i and j, and teachers n and m.
AXES = {"T": "nm", "rho": "n", "u": "n", "Q": "ij", "R": "in", "theta": "i", "v": "i"}
#: The names that fill the rest of a matrix whose diagonal is given.
OFF_DIAGONAL = {"Q": "C", "R": "S"}


@dataclass(frozen=True)
class Start:
    """Arrays by the names of the generated module. The student's are those that learn."""

    teacher: dict[str, np.ndarray]
    student: dict[str, np.ndarray]

    @property
    def gram(self) -> np.ndarray:
        """The overlaps of all vectors, the students' first."""
        Q, R = self.student["Q"], self.student["R"]
        return np.block([[Q, R], [R.T, self.teacher["T"]]])


def read_start(settings: Mapping[str, Setting], biases: bool, second_layer: bool, overlap: float) -> Start:
    """What is not given is drawn: Q_ii and v_i from [0, 1], θ_i from [−1, 1], and small overlaps.

    Everything is drawn whether it is used or not, so that giving one array leaves the others as they were.
    """
    K = _size(settings, "K", "i")
    M = _size(settings, "M", "n", K)
    reader = _Reader(settings, {"i": K, "j": K, "n": M, "m": M})
    random = np.random.default_rng(int(settings.get("seed", 0)))
    norms, theta, v = 1 - random.random(K), random.uniform(-1, 1, K), 1 - random.random(K)
    between, across = (overlap * random.uniform(-1, 1, shape) for shape in [(K, K), (K, M)])
    between = np.triu(between, 1) + np.triu(between, 1).T

    T = reader.overlaps("T", np.ones(M), np.full((M, M), number(settings, "correlation", 0.0)))
    teacher, student = {"T": T}, {"Q": reader.overlaps("Q", norms, between)}
    drawn = across * np.sqrt(np.outer(np.diag(student["Q"]), np.diag(T)))
    student["R"] = reader.matrix("R", np.diag(drawn), drawn)
    if biases:
        teacher["rho"], student["theta"] = reader.vector("rho", np.zeros(M)), reader.vector("theta", theta)
    if second_layer:
        teacher["u"], student["v"] = reader.vector("u", np.ones(M)), reader.vector("v", v)
    start = Start(teacher, student)
    require_overlaps(T, "T")
    require_overlaps(start.gram, "Q, R and T")
    return start


def read_reduced_start(
    settings: Mapping[str, Setting], biases: bool, second_layer: bool, overlap: float
) -> tuple[dict[str, Any], dict[str, float]]:
    """The teacher's numbers and the student's in the symmetric ansatz. R starts above S by the overlap."""
    K = number(settings, "K")
    uneven = [name for name in AXES if isinstance(settings.get(name), list)]
    if uneven or "correlation" in settings or number(settings, "M", K) != K or not 2 <= K < np.inf:
        raise InputError(
            "--reduced needs K = M of 2 or more, uncorrelated teachers, and one number for each array."
        )
    random = np.random.default_rng(int(settings.get("seed", 0)))
    drawn = {"Q": 1 - random.random(), "theta": random.uniform(-1, 1), "v": 1 - random.random()}
    defaults = {"K": K, "T": 1.0, "rho": 0.0, "u": 1.0, "S": 0.0, "C": 0.0} | drawn
    given = {name: number(settings, name, default) for name, default in defaults.items()}
    given["R"] = number(settings, "R", given["S"] + overlap * np.sqrt(given["Q"] * given["T"]))
    if not np.isfinite(list(given.values())).all():
        raise InputError("the teacher and the start must be finite.")
    Q, R, S, C, T = (given[name] for name in "QRSCT")
    for others in (-1, K - 1):  # the two eigenspaces of matrices that treat all units alike
        require_overlaps(
            np.array([[Q + others * C, R + others * S], [R + others * S, T]]), "Q, R, S, C and T"
        )
    teacher = ["K", "T", *["rho"] * biases, *["u"] * second_layer]
    student = ["Q", "R", "S", "C", *["theta"] * biases, *["v"] * second_layer]
    return {name: given[name] for name in teacher}, {name: given[name] for name in student}


def require_overlaps(gram: np.ndarray, names: str) -> None:
    eigenvalues = np.linalg.eigvalsh(gram)
    if eigenvalues[0] < -1e-8 * eigenvalues[-1]:
        raise InputError(
            f"no vectors have these overlaps {names}: their matrix has the eigenvalue {eigenvalues[0]:.3g}."
        )


def _size(settings: Mapping[str, Setting], name: str, index: str, default: int | None = None) -> int:
    """As given, or the length of a list that runs over these units."""
    lists = (settings.get(array) for array, axes in AXES.items() if axes[0] == index)
    size = number(settings, name, next((len(each) for each in lists if isinstance(each, list)), default))
    if not 1 <= size <= MAX_UNITS:
        raise InputError(f"{name} must be between 1 and {MAX_UNITS} for a full run. --reduced takes any K.")
    return int(size)


class _Reader:
    """A setting is a number for all units, a list, or a formula in the indices and the arrays read before."""

    def __init__(self, settings: Mapping[str, Setting], sizes: dict[str, int]) -> None:
        self.settings, self.sizes = settings, sizes
        self.known: dict[str, Any] = {"K": sizes["i"], "M": sizes["n"]}

    def vector(self, name: str, default: np.ndarray) -> np.ndarray:
        index = AXES[name][0]
        if name in self.settings:
            default = self._entries(
                name, self.settings[name], {index: np.arange(1, len(default) + 1)}, default.shape
            )
        self.known[name] = default
        return default

    def overlaps(self, name: str, norms: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        """A symmetric matrix. Unless they are given, its other entries are cosines times the lengths."""
        whole = self._whole(name)
        norms = self.vector(name, norms) if whole is None else np.diag(whole)
        if (norms <= 0).any():
            raise InputError(f"{name}: the diagonal must be positive.")
        matrix = self.matrix(name, norms, cosines * np.sqrt(np.outer(norms, norms)))
        if not np.allclose(matrix, matrix.T, rtol=1e-12, atol=0):
            raise InputError(f"{name}: the matrix must be symmetric.")
        return (matrix + matrix.T) / 2

    def matrix(self, name: str, diagonal: np.ndarray, others: np.ndarray) -> np.ndarray:
        rest = OFF_DIAGONAL.get(name, "correlation")
        if (matrix := self._whole(name)) is None:
            matrix = (
                np.full(others.shape, number(self.settings, rest))
                if name in OFF_DIAGONAL and rest in self.settings
                else others.copy()
            )
            np.fill_diagonal(matrix, self.vector(name, diagonal))
        elif rest in self.settings:
            raise InputError(f"{name} is a whole matrix, so leave out {rest}.")
        self.known[name] = np.diag(matrix)
        return matrix

    def _whole(self, name: str) -> np.ndarray | None:
        """The matrix, if the setting is a list of rows or a formula with the second index."""
        setting, row, column = self.settings.get(name), AXES[name][0], AXES[name][1]
        has_rows = isinstance(setting, list) and any(isinstance(item, list) for item in setting)
        if not has_rows and not (isinstance(setting, Expr) and column in map(str, free_symbols(setting))):
            return None
        shape = (self.sizes[row], self.sizes[column])
        return self._entries(
            name, setting, dict(zip((row, column), np.indices(shape) + 1, strict=True)), shape
        )

    def _entries(
        self, name: str, setting: Setting, indices: dict[str, Any], shape: tuple[int, ...]
    ) -> np.ndarray:
        entries = np.array(setting, dtype=object)
        if entries.shape not in ((), shape) or not all(isinstance(entry, Expr) for entry in entries.flat):
            wanted = " rows of ".join(map(str, shape))
            raise InputError(
                f"{name}: expected one number or {wanted}, as K={self.known['K']} and M={self.known['M']}."
            )
        same_units = {
            key: value
            for key, value in self.known.items()
            if key not in AXES or (AXES[key][0] == AXES[name][0] and len(shape) == 1)
        }
        known = same_units | indices
        values = np.empty(shape)
        for place, entry in np.ndenumerate(entries):
            values[place] = (
                float(entry)
                if entry.is_number
                else np.broadcast_to(_formula(name, entry, known), shape)[place]
            )
        if not np.isfinite(values).all():
            raise InputError(f"{name}: every entry must be a finite real number.")
        return values


def _formula(name: str, entry: Expr, known: Mapping[str, Any]) -> Any:
    symbols = free_symbols(entry)
    if unknown := [symbol.name for symbol in symbols if symbol.name not in known]:
        raise InputError(f"{name}: no value for {unknown[0]}. A formula here may use {', '.join(known)}.")
    return compile_function(symbols, [entry], "numpy")(*(known[symbol.name] for symbol in symbols))[0]
