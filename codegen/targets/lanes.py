"""The Numba target: loops whose values are vectors, with one entry of the output in each lane.

For each block of entries it computes what no summed index touches; then, in one loop for each size, the
single sums and the tables of all that depends on one index; then the double sums, from those tables.
"""

from collections.abc import Sequence

from codegen.double_sums import is_paired
from codegen.graph import Node, is_literal, walk
from codegen.indices import INNER, Index, summed_indices
from codegen.kernels import Kernel
from codegen.printing import Body, Source, as_tuple
from codegen.targets.signature import Signature


def print_routine(source: Source, name: str, signature: Signature, kernels: Sequence[Kernel]) -> list[str]:
    """Defines the routine's compiled function, and returns the statements that call it."""
    routine, need = signature.routine, source.need
    results = [signature.result(output) for kernel in kernels for output in kernel.outputs]
    if routine.is_indexed:
        lines = signature.reading(source)
        shapes = [signature.shape(kernel) for kernel in kernels]
        inputs = tuple(len(argument.shape) for argument in routine.arguments)
        ranks = [len(kernel.sizes) for kernel in kernels]
        terms = " + ".join(dict.fromkeys(_terms(signature, kernel) for kernel in kernels))
    else:
        lines = [
            f"{', '.join(['shape', 't', *signature.arguments])} = {need('flattened')}({signature.everything})"
        ]
        shapes, inputs, ranks, terms = ["(t,)"], (1,) * len(routine.arguments), [1], "20*t"
    tables = [f"indices{number}" for number in range(len(kernels))]
    outputs = tuple(rank for rank, kernel in zip(ranks, kernels, strict=True) for _ in kernel.outputs)
    statements = []
    for kernel, table, shape, rank in zip(kernels, tables, shapes, ranks, strict=True):
        statements += LanesBody(source, signature, kernel).loop_over(table, rank)
        lines.append(f"{table} = {need('entry_indices')}({shape}, {kernel.symmetric})")
        lines += [f"{signature.result(output)} = {need('empty')}({shape})" for output in kernel.outputs]
    parameters = ", ".join([*signature.names.values(), *results, *tables])
    decorator = f"@{need('compiled')}({inputs}, {len(signature.sizes)}, {outputs}, {len(tables)})"
    source.add(f"{decorator}\ndef {name}_entries({parameters}, part, parts):", statements)
    lines.append(f"{need('in_parts')}({name}_entries, {terms}, {parameters})")
    if not routine.is_indexed:
        return lines + [f"{result} = {result}.reshape(shape)[()]" for result in results]
    return lines + [
        f"{result} = {result}[()]" for result, rank in zip(results, outputs, strict=True) if not rank
    ]


def _terms(signature: Signature, kernel: Kernel) -> str:
    """The number of terms in the kernel's deepest sum."""
    deepest = max((node.label.indices for node in kernel.sums), key=len, default=())
    return "*".join(map(signature.size, [*kernel.sizes, *(index.size for index in deepest)])) or "1"


class LanesBody(Body):
    def __init__(self, source: Source, signature: Signature, kernel: Kernel) -> None:
        arrays = {argument.symbol.name for argument in signature.routine.arguments if argument.shape}
        self.names = signature.known(kernel.results)
        raw = {
            n: text for n, text in self.names.items() if isinstance(n.label, Index) or n.label.name in arrays
        }
        super().__init__(source, raw, kernel.results)
        self.signature, self.kernel = signature, kernel
        #: By size, the nodes that are kept for each value of an index, in the order of their columns.
        self.tables: dict[str, list[Node]] = {}
        for total in kernel.sums:
            for node in _one_index_parts(total):
                table = node.args[0] if node.op == "transpose" else node
                [index] = summed_indices(table)
                columns = self.tables.setdefault(index.size, [])
                columns += [table] * (table not in columns)

    def loop_over(self, indices: str, rank: int) -> list[str]:
        need, kernel, width = self.source.need, self.kernel, self.source.need("WIDTH")
        for size, columns in self.tables.items():
            self.emit(
                f"table_{size} = {need('empty')}(({self.signature.size(size)} + 1, {len(columns)}, {width}))"
            )
        with self.block(f"for start in range(part*{width}, {indices}.shape[1], parts*{width}):"):
            entry = [str(Index.of_entry(axis)) for axis in range(rank)]
            block = f"{need('block_from')}(start, {indices}.shape[1])"
            for axis, index in enumerate(entry):
                self.emit(f"{index} = {need('gather')}({indices}, {axis}, {block})")
            self._sums()
            for output, value in zip(kernel.outputs, self.values(kernel.results), strict=True):
                value = self.temporary(value)
                for order in [entry, [entry[1], entry[0], *entry[2:]]] if kernel.symmetric else [entry]:
                    self.emit(f"{need('scatter')}{as_tuple([value, self.signature.result(output), *order])}")
        return self.lines

    def _sums(self) -> None:
        sums = self.kernel.sums
        below = walk((total.args[0] for total in sums), lambda node: bool(summed_indices(node)))
        self._hold([node for node in below if not summed_indices(node)])
        for total in sums:
            self.remember(total, self.temporary(f"{self.source.need('lanes')}(0.0)"))
        singles = [total for total in sums if len(total.label.indices) == 1]
        for size in dict.fromkeys([*(total.label.indices[0].size for total in singles), *self.tables]):
            index = Index.of_sum(INNER, size)
            with self.block(f"for {index} in range({self.signature.size(size)}):"):
                self._accumulate([total for total in singles if total.label.indices == (index,)])
                for column, value in enumerate(self.values(self.tables.get(size, []))):
                    self.emit(f"{self.source.need('keep')}({value}, table_{size}, {index}, {column})")
        for loop in dict.fromkeys(total.label for total in sums if total not in singles):
            self._double_sums([total for total in sums if total.label == loop])

    def _double_sums(self, sums: Sequence[Node]) -> None:
        (outer, inner), symmetric = sums[0].label.indices, sums[0].label.symmetric
        parts = list(dict.fromkeys(part for total in sums for part in _one_index_parts(total)))
        with self.block(f"for {outer} in range({self.signature.size(outer.size)}):"):
            self._look_up([(part, part.args[0]) for part in parts if part.op == "transpose"], outer)
            with self.block(
                f"for {inner} in range({f'{outer}, ' * symmetric}{self.signature.size(inner.size)}):"
            ):
                self._look_up([(part, part) for part in parts if part.op != "transpose"], inner)
                self._accumulate(sums, f"(1.0 if {outer} == {inner} else 2.0)*" * symmetric)

    def _look_up(self, parts: Sequence[tuple[Node, Node]], index: Index) -> None:
        for part, table in parts:
            column = self.tables[index.size].index(table)
            self.remember(
                part, self.temporary(f"{self.source.need('kept')}(table_{index.size}, {index}, {column})")
            )

    def _accumulate(self, sums: Sequence[Node], weight: str = "") -> None:
        self.values([total.args[0] for total in sums])
        for total in sums:
            self.emit(f"{self.operand(total)} += {weight}{self.operand(total.args[0])}")

    def _hold(self, nodes: Sequence[Node]) -> None:
        """Computes nodes here, and not where they are used."""
        for node, text in zip(nodes, self.values(nodes), strict=True):
            if not text.isidentifier() and not is_literal(node):
                self.remember(node, self.temporary(text))

    def spell_atom(self, node: Node) -> str:
        need = self.source.need
        if node.op == "symbol":
            if node.label in self.signature.sizes:
                return f"{need('lanes')}({self.names[node]})"
            return f"{need('gather')}({self.names[node]}{', i0' * (not self.signature.routine.is_indexed)})"
        if node.op == "load":
            return f"{need('gather')}({', '.join(self.values(node.args))})"
        if node.op == "call":
            texts = zip(node.args, self.values(node.args), strict=True)
            operands = (text if arg.free else f"{need('lanes')}({text})" for arg, text in texts)
            return f"{need(node.label)}({', '.join(operands)})"
        return super().spell_atom(node)


def _one_index_parts(total: Node) -> list[Node]:
    """What the innermost loop of a double sum reads from tables."""
    if len(total.label.indices) < 2:
        return []
    return [
        node for node in walk(total.args, is_paired) if len(summed_indices(node)) == 1 and node.op != "symbol"
    ]
