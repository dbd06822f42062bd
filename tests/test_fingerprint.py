import os
import subprocess
import sys
from copy import deepcopy
from types import ModuleType

import pytest

from aptabm.fingerprint import fingerprint

HEAD = "import abc, collections, dataclasses, enum, functools, logging, math, re, typing, numpy\n"
# Each defines `root`, which reaches the number that stands for @.
REACHED = [
    "def root(): return @",
    "N = @\ndef root(): return [N for _ in 'a']",
    "def root(a=@, *, b=0): pass",
    "root = (lambda n: lambda: n)(@)",
    "def odd(n): return root(n - @)\ndef root(n): return odd(n)",
    "class Config:\n base = @\nclass root:\n def f(self): return Config.base",
    "class Base:\n def __call__(self): return @\nclass root(Base): pass",
    "class root(abc.ABC):\n @@staticmethod\n def f(): return super().f(@)",
    "class root:\n @@classmethod\n def f(cls): return math.exp(@)",
    "class root:\n @@property\n def f(self): return @",
    "class root:\n @@functools.cached_property\n def f(self): return @",
    "class Meta(type):\n n = @\nclass root(metaclass=Meta): pass",
    "class A:\n __slots__ = 'n'\nroot = A()\nroot.n = @",
    "class A(float): pass\nroot = A(3)\nroot.n = @",
    "class A:\n def f(self): pass\na = A()\na.n = @\nroot = a.f",
    "@@dataclasses.dataclass\nclass A:\n n: list = dataclasses.field(default_factory=lambda: [@])\n"
    "root = A",
    "root = dataclasses.make_dataclass('A', [('n', int, @)], frozen=True)()",
    "class A(typing.NamedTuple):\n n: int = @\nroot = A",
    "class A(enum.Enum):\n a = 0\n b = @\nroot = A.a",
    "@@functools.cache\ndef f(): return @\ndef root(): return f()",
    "@@functools.wraps(numpy.mean)\ndef root(): return @",
    "root = functools.partial(max, @)",
    "N = collections.deque([{'a', 'b', @}])\ndef root(): return N",
    "N = collections.defaultdict(lambda: @)\ndef root(): return N",
    "root = numpy.random.default_rng(@)",
    "root = numpy.ma.array([1, 2], mask=[@ - 1, 0])",
    "root = dict.fromkeys([@, 3 - @])",
    "log = logging.getLogger('a')\nR = re.compile('@')\ndef root(): log.info(R, numpy.exp(1))",
    "import numba\n@@numba.njit\ndef root(): return @",
    "import pandas\nroot = pandas.DataFrame({'a': [@], 'b': 'x'})",
    "import networkx\nroot = networkx.path_graph(@)",
    "import scipy.stats\ndef root(): return scipy.stats.norm.cdf(@)",
    "import helper\nhelper.n = @\ndef root(): return helper.f()",
    "from scipy.special import erf\nroot = erf, @",
    "import helper\nhelper.n = @\nroot = [helper]",
    "import helper\nhelper.n = @\ndef root():\n from helper import f\n return f()",
]


@pytest.fixture(autouse=True)
def _helper(monkeypatch):
    monkeypatch.setitem(sys.modules, "helper", ModuleType("helper"))
    exec("def f(): return n", vars(sys.modules["helper"]))


def root(source, number=1):
    namespace = {"__name__": __name__}
    exec(HEAD + str(number).join(source.split("@")).replace(str(number) * 2, "@"), namespace)
    return namespace["root"]


@pytest.mark.parametrize("source", REACHED)
def test_it_follows_whatever_the_code_reaches(source):
    first = fingerprint(root(source))
    assert fingerprint(root("# a comment\nunrelated = open\n" + source)) == first
    assert len({first, fingerprint(root(source, 2)), None}) == 3


@pytest.mark.parametrize(
    "source",
    [
        "def root(): return open('a').read()",
        "def root(): return eval('a')",
        "def root(): return globals()['a']",
        "def root(): return numpy.load('a')",
        "from pandas import read_csv\ndef root(): return read_csv('a')",
        "def root():\n import numpy as np\n return np.loadtxt('a')",
        "def root():\n import not_installed",
        "import os\ndef root(): return os.environ['a']",
        "import time\ndef root(): return time.time()",
        "import pathlib\nroot = pathlib.Path('a')",
        "import threading\nroot = threading.Lock()",
        "import highspy\nroot = highspy.Highs",
        "root = (n for n in 'a')",
    ],
)
def test_what_cannot_be_pinned_down_has_none(source):
    assert fingerprint(root(source)) is None


def test_use_changes_nothing():
    mine = root("class A:\n def f(self): return math.exp(self.load)\nroot = A()\nroot.load = 1")
    before = fingerprint(mine)
    for _ in range(100):
        deepcopy(mine).f()
    assert before and fingerprint(mine) == before


def test_it_is_the_same_in_other_processes():
    light = [source for source in REACHED if not source.startswith(("import", "from"))]
    program = f"""
from aptabm.fingerprint import fingerprint
for source in {light!r}:
    namespace = {{"__name__": "__main__"}}
    exec({HEAD!r} + source.replace("@", "1").replace("11", "@"), namespace)
    print(fingerprint(namespace["root"]))
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second and b"None" not in first
