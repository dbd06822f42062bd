"""Translated code gives Python's result, or stops or is refused at the user's line."""
# ruff: noqa: E501, SIM905

import math
import random
import re
import textwrap
from collections import Counter, defaultdict
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit

from aptabm import Scenario
from aptabm.rules import timing  # noqa: F401 (lets kernels call `next_interval`)
from aptabm.rules.observations import NO_SCAN_SEEN
from aptabm.rules.requests import new_requests
from aptabm.strategies.compiler.program import translate
from aptabm.strategies.compiler.values import Fault, Refusal
from aptabm.strategies.own import Own, OwnStrategy
from aptabm.strategies.players import Players

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SCENARIO = Scenario(
    devices=[{"id": "a", "type": "web"}, {"id": "b", "type": "db", "data": 4}, "c"],
    types={"web": {}, "db": {}},
    defaults={"attack_duration": 1},
    network={"edges": [["b", "a"], ["c", "b"]]},
    horizon=10,
)
ROWS = np.arange(3)
SCANS = [
    NO_SCAN_SEEN._replace(max_interval=2.0)._replace(
        slot=n % 3, row=n % 3, now=n / 3, cycle=n // 3, interval=0.3 * n + 1, breached=n % 4 == 1
    )
    for n in range(12)
]


class Stream:
    def __init__(self):
        self.draw = self.random = random.Random(1).random


def make(body, state="pass", module=""):
    """A strategy with no source file. Its method's body starts at line 3."""
    names = {"math": math, "np": np, "defaultdict": defaultdict, "Counter": Counter}
    names |= {"NamedTuple": NamedTuple, "random": random, "__name__": "user"}
    exec(compile(module, "helpers.py", "exec"), names)
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8)
    text = f"class S:\n    def next_interval(self, seen, draws):\n{body}\n"
    exec(compile(f"{text}    def __init__(self):\n        {state}", "user.py", "exec"), names)
    return names["S"]()


def moves(player, requests):
    stream = Stream()
    return [(player.next_interval(seen, stream), requests.rows.tolist()) for seen in SCANS]


def in_python(strategy):
    requests = new_requests(3)
    return moves(OwnStrategy(Own(strategy, SCENARIO), ROWS, requests), requests)


def translated(strategy):
    program, requests = translate(strategy, "next_interval", SCENARIO), new_requests(3)
    return program, program.player(SCENARIO, ROWS, 1, requests), requests


@njit
def compiled_move(player, seen):
    return player.next_interval(seen, None)


HELPERS = """
RATE, SITES = 2.5, {"a": "x", "b": "y", "c": "x"}
def clip(value, low=0.5, *, high=3):
    return low if value < low else high if value > high else value
class Limits(NamedTuple):
    low: float
class Part:
    __slots__ = ("count",)
    scale = 3
    def __init__(self): self.count = 0
    @property
    def size(self): return self.count * self.scale + 1
    @staticmethod
    def both(x): return x, -x
    def bump(self): self.count += 1
def endless(n): return endless(n)
def bump():
    global RATE
    RATE += 1
def wrapper(*values): return 1
"""
AGREE = {
    "text": ('return 1 + (seen.type == "db") + 2 * (seen.device != "c") + 4 * (not seen.type)',),
    "text in": ('return 1 + (seen.type in ("db", "x")) + 2 * (seen.device not in {"a", "b"})',),
    "ids in": ('return 1 + ("a" in seen.neighbours) + 2 * len(seen.neighbours) * seen.data',),
    "text table": ('return 1 + (SITES[seen.device] == "x") + 2 * (self.t[seen.row] == "q")', 'self.t = np.array(["p", "q", "r"])'),
    "helpers": ("return clip(seen.interval, high=RATE) + clip(0) + self.l.low", "self.l = Limits(2)"),
    "part": ("self.p.bump()\na, b = self.p.both(self.p.size)\nreturn a - b", "self.p = Part()"),
    "absent part": ("return 1 if self.p is None else self.p.size + print()", "self.p = None"),
    "none, then a number": ("last, self.t = self.t, seen.now\nreturn 9 if last is None else last + 1", "self.t = None"),
    "set in the method": ("if seen.now == 0:\n    self.n = 1\nself.n *= 1.5\nreturn self.n",),
    "dict": ("self.d[seen.device] = self.d.get(seen.device, 0) + seen.interval\nreturn self.d[seen.device]", "self.d = {'b': 7}"),
    "dict by row": ("x = self.d.get(seen.row)\nself.d.setdefault(seen.row, seen.interval)\nreturn x or 7", "self.d = {}"),
    "defaultdict": ("known = seen.device in self.d\nself.d[seen.device] *= 2\nreturn self.d[seen.device] + known", "self.d = defaultdict(lambda: 1.5)"),
    "counter": ("self.c[seen.type] += 1\nreturn self.c['db'] + 1 + ('web' in self.c)", "self.c = Counter()"),
    "dict of settings": ("self.k['n'][seen.row] += self.k['by']\nreturn self.k['n'][-1]", "self.k = {'n': [1, 1, 1], 'by': 2, 'name': 'x'}"),
    "set": ("if seen.breached:\n    self.s.add(seen.device)\nelif seen.cycle == 2:\n    self.s.discard('b')\nreturn 1 + ('b' in self.s)", "self.s = set()"),
    "del": ("if 'a' in self.d:\n    del self.d['a']\n    return 2\nself.d[seen.device] = 0\nreturn 1", "self.d = {}"),
    "one list, two names": ("self.a[0] += 1\nreturn self.b[0]", "self.a = self.b = [0]"),
    "nested lists": ("self.q[seen.row][seen.breached] += 0.5\nreturn max(self.q[1]) + min(self.q[0])", "self.q = [[1, 2] for _ in 'abc']"),
    "table": ("row = self.q[seen.row]\nself.q[seen.row, draws.integers(4)] += 1\nreturn 1 + row.argmax() + np.argmin(row) + row.max() + self.q.shape[1]", "self.q = np.zeros((3, 4))"),
    "array of ints": ("self.n[seen.row] = seen.interval * 3\nreturn self.n.sum() + 2 ** int(-self.n[0])", "self.n = np.zeros(3, int)"),
    "array of flags": ("self.f[seen.row] = seen.cycle % 2\nreturn 1 + sum(self.f)", "self.f = np.zeros(3, bool)"),
    "requests": ("for each in seen.neighbours if seen.breached else ():\n    seen.request_scan(each)\nreturn 1",),
    "swaps": ("a, b = 0, 1\nfor _ in range(seen.cycle + 3):\n    a, b = b, a + b\nc = a\nwhile a > 2:\n    c, a = a, a / 2\nreturn a + b + c",),
    "loops": ("""
        total = 1
        for i, x in enumerate(self.xs):
            for j in range(7, i, -2):
                if j == 5:
                    continue
                if j + x > 9 + seen.cycle:
                    break
                total += j * x
            else:
                total *= 2
        for x, (y, z) in zip(reversed(self.xs), ((1, 2), (3, 4.5))):
            total += x * y - z
        return total
        """, "self.xs = (1, 2.5, 4)"),
    "draws": ("return draws.uniform(1, high=2) + draws.exponential() + draws.normal(9) + draws.draw()",),
    "choices": ("return draws.choice([1, 2.5, 3], p=(0.2, 0.3, 0.5)) + draws.choice(self.xs) + draws.integers(2, 9)", "self.xs = np.arange(5.0)"),
    "assert": ("assert seen.interval > 0, f'{seen.interval}'\nreturn math.inf if seen.breached else math.log(8, 2)",),
}  # fmt: skip
STOP = {
    "division by zero": ("x = 1\nreturn x / (3 - seen.cycle)",),
    "remainder of zero": ("x = 1\nreturn 1 + x % seen.cycle",),
    "overflow": ("x = 1\nself.n *= 1000\nreturn x", "self.n = 1"),
    "overflow of an array": ("x = 1\nself.n[0] *= 1000\nreturn x", "self.n = np.ones(1, int)"),
    "overflow of a power": ("x = 1\nreturn 10.0 ** (200 * seen.cycle)",),
    "complex power": ("x = 1\nreturn abs(self.x ** 0.5)", "self.x = -1"),
    "infinite int": ("x = 1\nreturn int(math.inf)",),
    "index": ("x = 1\nreturn self.xs[seen.cycle]", "self.xs = [1, 2]"),
    "negative index": ("x = 1\nself.xs[-1 - seen.cycle, 0] = x\nreturn x", "self.xs = np.ones((2, 9))"),
    "key": ("x = 1\nreturn self.d[seen.device]", "self.d = {'a': 1}"),
    "key that is no row": ("x = 1\nself.d[-1] = x\nreturn x", "self.d = {}"),
    "none": ("x = self.d.get(seen.device)\nreturn x + 1", "self.d = {'a': 1}"),
    "unset attribute": ("x = 1\nself.n += x\nreturn x",),
    "empty choice": ("x = ()\nreturn draws.choice(x)",),
    "unknown device": ("x = 1\nseen.request_scan('d')\nreturn x",),
    "raise": ("if seen.breached:\n    raise ValueError(str(seen))\nreturn 1",),
    "zero": ("x = 1\nreturn x - seen.breached",),
    "nan": ("x = 1\nreturn math.nan",),
}  # fmt: skip
REFUSE = {
    "text with a number": ("x = 1\nreturn 1 + (seen.device == 0)", "", "texts with texts"),
    "order of texts": ("x = 1\nreturn 1 + (seen.device < 'b')", "", "not text"),
    "text's methods": ("x = 1\nreturn 1 + seen.device.startswith('a')", "", "startswith"),
    "NumPy's exp": ("x = 1\nreturn np.exp(x)", "", "Use math.exp"),
    "NumPy's flags": ("x = self.f[0]\nreturn 1 + (x + x)", "self.f = np.ones(1, bool)", "Convert"),
    "float32": ("x = 1\nreturn self.f[0]", "self.f = np.ones(1, np.float32)", "float32"),
    "sum of floats": ("x = 1\nreturn sum(self.f)", "self.f = [0.1] * 10", "float"),
    "flag as a mask": ("x = 1\nreturn self.f[seen.breached]", "self.f = np.ones(2)", "whole number"),
    "list as an index": ("x = 1\nreturn self.f[[0, 1]]", "self.f = np.ones((2, 2))", "whole number"),
    "one row thrice": ("x = 1\nself.q[0][0] = x\nreturn x", "self.q = [[0]] * 3", "twice"),
    "row under two names": ("x = self.r[0]\nself.q[0][0] += 1\nreturn x", "self.r = [1]; self.q = [self.r]", "overlaps"),
    "global table": ("x = 1\nSITES['a'] = 'z'\nreturn x", "", "object's own"),
    "class attribute": ("x = 1\nPart.scale += x\nreturn x", "", "object's own"),
    "class's list": ("x = 1\nself.xs[0] += x\nreturn x", "S.xs = [0]", "object's own"),
    "tuple": ("x = 1\nself.xs[0] = x\nreturn x", "self.xs = (0,)", "object's own"),
    "append": ("x = 1\nself.xs.append(x)\nreturn x", "self.xs = []", "append"),
    "unset": ("if seen.breached: x = 1\nreturn x", "", "`x` may be unset"),
    "huge": ("x = 1\nreturn 10**20", "", r"2\*\*53"),
    "huge, from a file": ("x = 1\nreturn self.n[0]", "self.n = np.array([2**53 + 1], '>i8')", r"2\*\*53"),
    "attributes as a dict": ("self.n.x += 1\nreturn self.n.__dict__['x']", "import types; self.n = types.SimpleNamespace(x=1)", "__dict__"),
    "generator": ("x = 1\nreturn max(y for y in (1, 2))", "", "comprehension"),
    "global generator": ("x = 1\nreturn random.uniform(1, 2)", "", "random"),
    "flag as a move": ("x = 1\nreturn seen.breached", "", "True or False"),
    "null character": ("x = 1\nreturn 1 + (seen.type == 'a\\0')", "", "null character"),
    "hidden field": ("x = 1\nreturn seen.slot", "", "no `.slot`"),
}  # fmt: skip


@pytest.mark.parametrize("case", AGREE)
def test_translated_moves_are_pythons(case):
    strategy = make(*AGREE[case], module=HELPERS)
    assert moves(*translated(strategy)[1:]) == in_python(strategy)


@pytest.mark.parametrize("case", STOP)
def test_it_stops_at_the_line_where_python_would_raise_or_differ(case):
    program, player, requests = translated(make(*STOP[case]))
    with pytest.raises(Fault) as caught:
        moves(player, requests)
    assert program.faults[caught.value.args[1]].startswith("user.py, line 4: ")


@pytest.mark.parametrize("case", REFUSE)
def test_what_cannot_be_made_equal_is_refused_at_its_line(case):
    body, state, cause = REFUSE[case]
    with pytest.raises(Refusal, match=f"^user.py, line 4: .*{cause}"):
        translated(make(body, state or "pass", HELPERS))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("endless(1)", "16: endless.. calls itself"),
        ("bump()", "19: .* a global"),
        ("wrapper(1)", r"20: wrapper.. takes `\*` arguments"),
    ],
)
def test_a_refusal_in_a_helper_names_the_helpers_line(call, cause):
    with pytest.raises(Refusal, match=f"^helpers.py, line {cause}"):
        translated(make(f"return {call}", module=HELPERS))


def test_the_strategies_in_the_docs_translate_as_they_stand():
    root, found = Path(__file__).parents[3], set()
    for page in root / "README.md", root / "docs/strategies.md":
        for text, name in re.findall(r"^(class (\w+):.*\n(?: .*\n|\n)+)", page.read_text(), re.M):
            if "def next_interval" not in text:  # the attackers are in test_attackers.py
                continue
            exec(text, names := {"np": np})
            strategy = Players(SCENARIO.replace(defender=names[name])).own["defender"].strategy
            assert moves(*translated(strategy)[1:]) == in_python(strategy)
            found.add(name)
    assert found >= {"Backoff", "Jitter", "Tracer", "Wary"}


def test_an_edited_global_or_helper_takes_effect_and_only_new_code_is_a_new_kernel():
    strategy = make("return clip(RATE * self.k[seen.row])", "self.k = [1, 1, 1]", HELPERS)
    names = type(strategy).next_interval.__globals__
    first = translated(strategy)
    names["RATE"], strategy.k = 0.75, [2, 2, 2, 2]
    second = translated(strategy)
    names["clip"] = lambda value: value + 5
    third = translated(strategy)
    assert [moves(*each[1:])[0][0] for each in (first, second, third)] == [2.5, 1.5, 6.5]
    assert type(first[1]) is type(second[1]) is not type(third[1])


def test_only_memory_and_requests_couple_devices():
    coupling = {case: translated(make(*AGREE[case], module=HELPERS))[0].couples for case in AGREE}
    assert coupling["requests"] and coupling["dict"] and coupling["part"]
    assert not (coupling["loops"] or coupling["text table"] or coupling["choices"])


def test_compiled_loops_agree_and_an_endless_one_stops():
    body, state = AGREE["loops"]
    strategy = make("while seen.cycle < 0:\n    pass" + textwrap.dedent(body), state)
    program, player, _ = translated(strategy)
    assert [compiled_move(player, s) for s in SCANS] == [move for move, _ in in_python(strategy)]
    with pytest.raises(Fault) as caught:
        compiled_move(player, SCANS[0]._replace(cycle=-1))
    assert "a loop goes round" in program.faults[caught.value.args[1]]


FORMS = [
    *(f"({{}} {sign} {{}})" for sign in "+ - * / // % + - * < <= == != & | ^ and or".split()),
    *(f"{name}({{}})" for name in "- + abs int float round bool np.abs np.sqrt np.floor".split()),
    *(f"math.{name}({{}})" for name in "exp log log1p log2 sqrt floor ceil tanh erf isnan".split()),
    *("min({}, {})", "max({}, {}, {})", "np.maximum({}, {})", "({} if {} else {})", "(not {})"),
    *("({} < {} <= {})", "({} ** min(9, {}))", "math.pow({}, {})"),
]
LEAVES = ["self.i", "self.j", "self.x", "self.y", "self.b", "self.f[0]", "self.n[0]", "self.t[0]"]
INTS = [0, 1, -1, 2, 3, -7, 10, 2**31, 2**53 - 1, -(2**40)]
FLOATS = [0.0, -0.0, 0.5, 1.5, -2.5, 0.1, 3.7, 1e-300, 1e18, 1e300, math.inf, -math.inf, math.nan]


def expression(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(LEAVES)
    form = rng.choice(FORMS)
    return form.format(*(expression(rng, depth - 1) for _ in range(form.count("{}"))))


def refill(strategy, rng):
    def real():
        return rng.choice(FLOATS) if rng.random() < 0.4 else rng.uniform(-3, 9)

    strategy.i, strategy.j, strategy.b = rng.choice(INTS), rng.choice(INTS), rng.random() < 0.5
    strategy.x, strategy.y, strategy.f = real(), real(), np.array([real()])
    strategy.n, strategy.t = np.array([rng.choice(INTS)]), np.array([rng.random() < 0.5])


def fuzz(seed, programs, together, fills, move):
    """The shares of Python's results that were reproduced. The others must have been stops."""
    rng, tried, agreed = random.Random(seed), 0, 0
    for _ in range(programs):
        lines = []
        while len(lines) < together:
            line = f"if seen.cycle == {len(lines)}: self.out = {expression(rng, 3)}"
            refill(strategy := make(f"{line}\nreturn 1"), rng)
            try:
                translated(strategy)
            except Refusal as refusal:
                assert "Convert with" in str(refusal), line
            else:
                lines.append(line)
        strategy = make("\n".join([*lines, "return 1"]))
        for _ in range(fills):
            refill(strategy, rng)
            player = translated(strategy)[1]
            for cycle, line in enumerate(lines):
                seen, python = SCANS[0]._replace(cycle=cycle), deepcopy(strategy)
                try:
                    python.next_interval(seen, None)
                    tried += 1
                except (ArithmeticError, ValueError, TypeError):
                    python.out = None
                try:
                    move(player, seen)
                except (
                    Fault,
                    ValueError,
                    OverflowError,
                    TypeError,
                ):  # all but the first: uncompiled
                    continue
                out = float(player.memory[0, 0])
                assert out == python.out or (out != out and python.out != python.out), line
                agreed += 1
    return agreed / tried


def test_random_expressions_give_pythons_values():
    assert fuzz(1, 100, 1, 3, lambda player, seen: player.next_interval(seen, None)) > 0.85


def test_random_expressions_give_pythons_values_once_compiled():
    assert fuzz(2, 1, 12, 30, compiled_move) > 0.85


def statements(rng, depth, in_loop=False):
    def term():
        return rng.choice(["a", "b", "c", "self.m", "seen.cycle", "2", "0.5", "twist(a, b)"])

    for _ in range(rng.randint(1, 3)):
        test = f"{term()} < {term()} {rng.choice(['and', 'or not'])} draws.random() < 0.6"
        heads = [f"if {test}:", f"for {rng.choice('abc')} in range(3):"]
        heads.append(f"while draws.random() < 0.6 and ({test}):")
        if depth and rng.random() < 0.6:
            yield (head := rng.choice(heads))
            is_loop = in_loop or not head.startswith("if")
            yield from (f"    {line}" for line in statements(rng, depth - 1, is_loop))
            if rng.random() < 0.4:
                yield "else:"
                yield from (f"    {line}" for line in statements(rng, depth - 1, in_loop))
            continue
        first, second = rng.sample(["a", "b", "c", "self.m"], 2)
        simple = [f"{first} = ({term()} + {term()}) % 7", f"{first} = {term()}"]
        simple += [f"{first}, {second} = {second}, {first}", f"if {test}: return 1 + a + 8 * b"]
        yield rng.choice(simple + [f"if {test}: break", f"if {test}: continue"] * in_loop)


def test_random_branches_and_loops_go_pythons_way(count=25):
    rng = random.Random(3)
    helper = "def twist(x, y):\n    while x > 2:\n        x, y = x / 2, x\n    return y"
    for _ in range(count):
        lines = ["a, b, c = 1, 2, seen.now", *statements(rng, 3), "return 1 + a + 8 * b + 64 * c"]
        strategy = make(body := "\n".join(lines), "self.m = 0", helper)
        assert moves(*translated(strategy)[1:]) == in_python(strategy), body
