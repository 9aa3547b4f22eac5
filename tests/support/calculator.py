"""A tiny project with one bug, under unittest, which starts quickly."""

import textwrap

COMMAND = "python -m unittest -q"
ADD, DOUBLE = "test_calc.Calc.test_add", "test_calc.Calc.test_double"
BUGGY = "def add(a, b):\n    return a - b\n\n\ndef double(n):\n    return n * 2\n"
FIXED = BUGGY.replace("a - b", "a + b")
TESTS = """import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(1, 2), 3)

    def test_double(self):
        self.assertEqual(calc.double(2), 4)
"""
FILES = {"calc.py": BUGGY, "test_calc.py": TESTS}


def with_test(name, body):
    return TESTS + f"\n    def {name}(self):\n" + textwrap.indent(body, " " * 8) + "\n"


def counting(counter, body):
    """A test's body that knows, as `n`, how often it ran before. `counter` lies outside the project."""
    return f"with open({str(counter)!r}, 'a') as file:\n    n = file.tell()\n    file.write('x')\n{body}"
