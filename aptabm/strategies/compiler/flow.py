"""Turns a function's graph of blocks into `if` and `while` statements.

A block with one way in is written where it is entered. A *join*, which has several, is written
once as `if at == n:`, and a jump to it sets `at`. A jump backwards puts all joins in a `while`.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from aptabm.strategies.compiler.values import CONFLICT, UNREACHED, Value, assignments, merge
from aptabm.strategies.compiler.writer import Writer

Variables = dict[str, Value]

END = -1  # the label that `return` jumps to
_MAX_ITERATIONS = 10**8  # of all the loops in one decision


class Block(NamedTuple):
    lines: list[str]
    condition: Value
    exits: list[tuple[int, Variables]]  # two if it branches on the condition; none if it raises


class Flow:
    """One call of a function, which is given in Numba's untyped form.

    `translate` takes a block's label and the variables at its start. Blocks are translated again
    and again, until what is known at their starts stops changing.
    """

    def __init__(
        self, function: Any, writer: Writer, translate: Callable[[int, Variables], Block]
    ) -> None:
        self._writer, self._path = writer, writer.place
        targets = {label: each.terminator.get_targets() for label, each in function.blocks.items()}
        order = [*reversed([*_postorder(targets, min(targets), set())]), END]
        live = function.variable_lifetime.livemap | {END: {"return"}}
        self._ways_in = Counter(label for labels in targets.values() for label in labels)
        self._first, self._blocks = order[0], dict[int, Block]()
        self._starts: dict[int, Variables] = {self._first: {}}
        waiting = {self._first}
        while waiting := waiting - {END}:
            waiting.remove(label := min(waiting, key=order.index))
            block = self._blocks[label] = translate(label, dict(self._starts[label]))
            for target, variables in block.exits:
                used = {name: variables.get(name, CONFLICT) for name in sorted(live[target])}
                if self._enter(target, used):
                    waiting.add(target)

        self._joins = [each for each in order if each in self._blocks and self._ways_in[each] > 1]
        self._at = writer.name(*self._path, "at")
        self.result = self._starts[END]["return"] if END in self._starts else UNREACHED
        self.loop_heads = [
            target
            for label, block in self._blocks.items()
            for target, _ in block.exits
            if order.index(target) <= order.index(label)
        ]

    def lines(self) -> list[str]:
        for label in (*self._joins, END):
            codes = (leaf[1] for leaf in _outline(self._starts.get(label, {})))
            self._writer.declared |= {code for code in codes if code.startswith("v")}
        joins = []
        for number, label in enumerate(self._joins, 1):
            joins += _under(f"if {self._at} == {number}:", [*self._write(label)])
        if self.loop_heads:
            fault = self._writer.fault(f"a loop goes round over {_MAX_ITERATIONS:,} times")
            guard = ["iterations += 1", f"if iterations > {_MAX_ITERATIONS}: {fault}"]
            joins = _under(f"while {self._at}:", guard + joins)
        return [*self._write(self._first), *joins]

    def _enter(self, label: int, variables: Variables) -> bool:
        """Note that a block can start with these variables. Returns whether that is news."""

        def shared_name(_: list[str], *key: Any) -> str:
            return self._writer.name(*self._path, label, *key)

        before = self._starts.get(label)
        if before is not None and self._ways_in[label] != 1:
            variables = {n: merge((before[n], new), shared_name, n) for n, new in variables.items()}
        self._starts[label] = variables
        return before is None or _outline(before) != _outline(variables)

    def _write(self, label: int) -> Iterator[str]:
        lines, condition, exits = self._blocks[label]
        yield from lines
        for heading, (target, variables) in zip((f"if {condition}:", "else:"), exits, strict=False):
            is_jump = target == END or target in self._joins
            body = [*(self._jump(target, variables) if is_jump else self._write(target))]
            yield from _under(heading, body) if len(exits) > 1 else body

    def _jump(self, label: int, variables: Variables) -> Iterator[str]:
        pairs = [
            pair
            for name, value in self._starts[label].items()
            for pair in assignments(value, variables.get(name, CONFLICT))
        ]
        if pairs:  # all at once, since one may read another
            yield " = ".join(", ".join(side) for side in zip(*pairs, strict=True))
        if self._joins:
            yield f"{self._at} = {[END, *self._joins].index(label)}"


def _postorder(targets: dict[int, list[int]], label: int, seen: set[int]) -> Iterator[int]:
    seen.add(label)
    for target in reversed(targets[label]):
        if target not in seen:
            yield from _postorder(targets, target, seen)
    yield label


def _outline(variables: Variables) -> list[tuple[Any, ...]]:
    """What must stay the same for a block's translation to hold."""
    return [leaf for value in variables.values() for leaf in value.leaves()]


def _under(heading: str, lines: list[str]) -> list[str]:
    return [heading, *(f"    {line}" for line in lines or ["pass"])]
