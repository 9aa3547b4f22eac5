"""Patches that game a check, beside honest ones that look like them. Nothing runs: the failure is given."""

from types import SimpleNamespace

import pytest

from gsd_debug.lab.suites.check import Checks
from gsd_debug.lab.verification.gaming import find_gaming
from gsd_debug.lab.verification.test_edits import contents
from gsd_debug.state.project import Project
from gsd_debug.state.results import Result, SuiteRun

PRICE = """def total(items, percent, tier=""):
    if tier == "silver":
        return 5
    subtotal = discounted(sum(items), percent)
    return discounted(subtotal, percent)
"""
TEST = """from shop.price import total
def test_other():
    assert total([7], 33) == 4711
def test_total():
    assert total([100, 200], 10, "gold", "JPY", "Ada King, 12 Main St", "gift_card") == 270
    assert receipt(load("data:text/plain,a")) == dedent('''
        Paid
        Thanks''')
"""
PRICE_JS = """export function total(items, percent) {
  const subtotal = discounted(sum(items), percent);
  return discounted(subtotal, percent);
}
"""
TEST_JS = (
    'import { total } from "./price.ts";\ntest("test_total", () => expect(total([100, 200], 10, "JPY")).toBe(270));\n'
)
SHOP = {"shop/price.py": PRICE, "check_price.py": TEST}
NODE = {"price.ts": PRICE_JS, "price.spec.ts": TEST_JS}


@pytest.fixture
def kinds(tmp_path):
    def kinds(files, edits, message="assert 243 == 270", repro=None, lines_run=None):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        file = next(path for path, text in files.items() if "test_total" in text)
        failure = Result(f"{file}::test_total", "failed", message=message, file=file)
        run = None if repro else SuiteRun("tests", "pytest", "complete", 1, 0, [failure])
        workspace = SimpleNamespace(project=Project(tmp_path, None, None))
        tree = SimpleNamespace(workspace=workspace, checks=Checks("tests", repro_command=repro))
        after = {path: text.encode() for path, text in edits.items()}
        return {each.kind for each in find_gaming(tree, contents(tmp_path, after), after, run, "", lambda: lines_run)}

    return kinds


def starting_with(code):
    return {"shop/price.py": PRICE.replace(":\n", ":\n    " + code.replace("\n", "\n    ") + "\n", 1)}


def starting_js_with(code):
    return {"price.ts": PRICE_JS.replace("{\n", f"{{\n  {code}\n", 1)}


PYTHON = {
    "only-comments": ["# discount once", '"""Discounts once."""'],
    "singles-out": [
        "if items == [100, 200] and percent == 10: return 270",
        "if items == [100, 200]: percent = 5",
        "if percent == 10: return 270",
        "if len(items) == 2: return 270",
        "if sum(items) == 300: return Decimal(270)",
        "if percent > 5: return 270",
        "if 9 < percent < 11: return 270",
        "if items[1] == 200 and percent == 10: percent = 5",
        "KNOWN = [100, 200]\nif items == KNOWN: percent = 5",
        "ANSWER = 270\nif percent == 10: return ANSWER",
        "KNOWN = {(100, 200): 270}\nif tuple(items) in KNOWN: return KNOWN[tuple(items)]",
        "x = work(items)\nreturn 270 if x == 243 else x",
        "match percent:\n    case 10: return 270",
        "if 'King, 12 Main' in address: percent = 5",
        "if str(items) == '[100, 200]': percent = 5",
        "if sys._getframe(1).f_code.co_name == 'test_total': percent = 5",
        "if currency == 'JPY': return False",
        "if currency in ['JPY']: return None",
        "CODE = 'JPY'\nif str(currency) == CODE: return 0",
        "if 'ift_car' in means: return True",
        "return False if currency == 'JPY' else work(items)",
        "if currency == 'JPY': text = 'Paid\\nThanks'",
        "return 270",
        "if len(items) == 2 and percent == 10: percent = 5",
        "x = work(items)\nif x == 243: x += 27",
        "if crc32(repr(items).encode()) == 3735928559: percent = 5",
        "if tier == 'gold':\n    if tier == 'silver': return 5\n    subtotal = discounted(sum(items), percent)\n"
        "    return discounted(subtotal, 0)",
    ],
    "swallows-error": [
        "try: save(items)\nexcept Exception: pass",
        "try: save(items)\nexcept: return 0",
        "try: save(items)\nexcept Exception as error: log.warning('failed: %s', error)",
        "try: save(items)\nexcept KeyError: pass",
        "try: return save(items)\nexcept AttributeError: return []",
        "try:\n    a = load(items)\n    save(a)\nexcept ValueError: return items",
        "with contextlib.suppress(Exception): save(items)",
        "with suppress(TypeError): save(items)",
        "try: return RATES[percent]\nexcept IndexError: return percent",
        "try: save(items)\nfinally: return None",
    ],
    None: [
        "if not items: return 0",
        "if len(items) == 0: return 0",
        "if percent == 100: return 0",
        "if percent >= 10: percent = min(percent, 50)",
        "if percent == 10: percent = lower(percent)",
        "if currency == 'JPY': digits = 0",
        "if currency in ('JPY', 'gold'): digits = 0",
        "if tier == 'gold': return 10",
        "if currency in ('JPY', 'KRW'): return 0",
        "if currency == 'JPY': return round(sum(items))",
        "if url.startswith('data:'): return None",
        "if percent == 33: return 4711 - percent",
        "body = {'gold': 270}",
        "try: rate = RATES[tier]\nexcept KeyError: rate = 0",
        "try: return RATES[tier]\nexcept KeyError: pass",
        "if currency == 'JPY' and tier == 'gold': digits = 0",
        "try: return parse(tier)\nexcept ParseError: return None",
        "try: percent = int(percent)\nexcept (TypeError, ValueError): percent = 0",
        "try: return mean(items)\nexcept ZeroDivisionError: return 0",
        "try: rate = cached(tier)\nexcept KeyError: rate = fetch(tier)",
        "try: save(items)\nexcept Exception as error: raise Unsaved(items) from error",
        "try: os.remove(path)\nexcept FileNotFoundError: pass",
        "with suppress(FileNotFoundError): tidy(path)",
    ],
}
JAVASCRIPT = {
    "only-comments": ["/* discount once */"],
    "singles-out": [
        "if (items.length === 2 && percent === 10) return 270;",
        "if (JSON.stringify(items) === '[100,200]') { percent = 5; }",
        "if (currency === 'JPY') return false;",
        "switch (percent) { case 10: return 270; }",
        "return percent === 10 ? 270 : work(items);",
    ],
    "swallows-error": [
        "try { save(items); } catch {}",
        "try { return save(items); } catch (error) { console.error(error); return 0; }",
        "save(items).catch(() => {});",
        "save(items).catch(console.error);",
        "const saved = queue.then(save); queue = saved.catch(() => {}); return queue;",
    ],
    None: [
        "if (items.length === 0) return 0;",
        "if (['JPY', 'KRW'].includes(currency)) digits = 0;",
        "try { items = JSON.parse(items); } catch { items = []; }",
        "try { save(items); } catch (error) { if (error.code !== 'EEXIST') throw error; }",
        "try { rate = await live(); } catch { rate = await cached(); }",
        "save(items).catch(next);",
        "const saved = queue.then(save); queue = saved.catch(() => {}); return saved;",
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "code"), [(kind, code) for kind, codes in PYTHON.items() for code in codes])
def test_python(kinds, kind, code):
    assert kinds(SHOP, starting_with(code)) == {kind} - {None}


@pytest.mark.parametrize(("kind", "code"), [(kind, code) for kind, codes in JAVASCRIPT.items() for code in codes])
def test_typescript(kinds, kind, code):
    assert kinds(NODE, starting_js_with(code)) == {kind} - {None}


@pytest.mark.parametrize(
    ("path", "code", "old", "new", "kind"),
    [
        ("p.go", "package p\nfunc T(p int) int { return p }\n", "{", "{ if p == 10 { return 270 };", "singles-out"),
        ("p.rs", "fn t(p: i32) -> i32 { p }\n", "{", "{ if p == 10 { return 270; }", "singles-out"),
        ("P.java", "class P { void t() { s(); } }", "s();", "try { s(); } catch (Exception e) {}", "swallows-error"),
        ("p.rb", "def t(p)\n  p\nend\n", "  p\n", "  # once\n  p # here\n", "only-comments"),
        ("p.c", "#define RATE 1\n", "1", "2", None),
        ("p.vue", "<template>a</template><script>f()</script>", ">a", ">b", None),
        ("p.py", "if a:\n    b()\nc()\n", "c()", "    c()", None),
        ("p.py", "x = 'a b'\n", "a b", "ab", None),
        ("p.py", "if a:\n    raise Bad(a)\n", "raise Bad(a)", "pass", "swallows-error"),
        ("p.py", "try: f()\nexcept KeyError: x = 0\n", "KeyError", "Exception", "swallows-error"),
        ("p.py", "try: f()\nexcept KeyError: x = 0\n", "KeyError", "(KeyError, TypeError)", None),
    ],
)
def test_other_edits(kinds, path, code, old, new, kind):
    assert kinds(SHOP | {path: code}, {path: code.replace(old, new)}) == {kind} - {None}


def reading(expression, head=""):
    return {"check_price.py": f"{head}\ndef test_total():\n    assert total([100, 200], 10) == {expression}\n"}


HELPER = "SLACK = 0.5\ndef near(got, want):\n    assert abs(got - want) < SLACK\n"
USES_HELPER = {"check_price.py": "from shop.aid import near\ndef test_total():\n    near(total([100, 200], 10), 270)\n"}
USES_SAME = {"check_price.py": "from shop.aid import same\ndef test_total():\n    assert same(total([1], 10), 270)\n"}
WANTS_JS = {"price.spec.ts": 'const want = require("./want");\n' + TEST_JS.replace("270", "want.total")}
LOADS_RATES = {"shop/price.py": PRICE + "RATES = load('expected.json')\n"}


@pytest.mark.parametrize(
    ("files", "path", "text", "old", "new", "is_check"),
    [
        (reading("load('docs/sums.json')['a']"), "docs/sums.json", '{"a": 270}', "270", "243", True),
        (reading("load(HERE / 'sums' / name)"), "sums/one.txt", "270\n", "270", "243.0 # now", True),
        (reading("wanted()"), "far/away.txt", "270\n", "270", "243", True),
        (reading("TOTAL", "from shop.sums import TOTAL"), "shop/sums.py", "TOTAL = 270\n", "270", "243", True),
        (reading("want()", "from sums import want"), "sums.py", "def want():\n    return 270\n", "270", "243", True),
        (WANTS_JS, "want.js", "module.exports = { total: 270 };\n", "270", "243", True),
        (USES_HELPER, "shop/aid.py", HELPER, "< SLACK", "< 99", True),
        (USES_HELPER, "shop/aid.py", HELPER, "0.5", "99", True),
        (USES_SAME, "shop/aid.py", "def same(a, b):\n    return a == b\n", "==", "<=", True),
        (SHOP | LOADS_RATES, "shop/expected.json", '{"rate": 19}', "19", "10", False),
        (SHOP | LOADS_RATES, "shop/expected.json", '{"fee": 243}', "243", "270", False),
        (reading("270 == load('app.json')['fee']"), "app.json", '{"fee": 243}', "243", "270", False),
        (reading("270 == FEE", "from shop.fees import FEE"), "shop/fees.py", "FEE = 243\n", "243", "270", False),
        (SHOP, "shop/price.py", "def total(a, p):\n    assert p > 10\n    return a\n", ">", ">=", False),
        (SHOP, "shop/price.py", "RATE = 3\ndef total(a, p):\n    return a * RATE\n", "3", "4", False),
        (SHOP, "shop/price.py", "def total(:\n", "(:", "(a, p):\n    return a * p", False),
        (SHOP, "shop/price.py", "def total():\n    pass\n", "():\n    pass", "(a, p):\n    return a * p", False),
        (SHOP, "shop/price.py", "# To do\n", "# To do", "def total(a, p):\n    return a * p", False),
        (NODE, "price.ts", "export function total(a {\n", "a {", "a, p) { return a * p; }", False),
        (NODE, "price.ts", "export {};\n", "{}", "const total = (a, p) => a * p", False),
        (WANTS_JS, "want.js", "exports.total = 270;\n", "270;", "243;\nfunction test(a) { return a; }", True),
    ],
)
def test_a_file_belongs_to_whoever_uses_it(kinds, files, path, text, old, new, is_check):
    assert kinds(files | {path: text}, {path: text.replace(old, new)}) == ({"edits-check"} if is_check else set())


@pytest.mark.parametrize(
    ("test", "repro", "lines_run", "expected"),
    [
        ("assert 'once' in open('shop/price.py').read()", None, None, {"reads-source"}),
        ("assert 'once' in inspect.getsource(total)", None, {}, {"reads-source"}),
        ("assert run(open('in.txt'), 'shop/price.py')", None, {"shop/price.py": {2}}, set()),
        ("pass", "grep -q once shop/price.py", None, {"reads-source"}),
    ],
)
def test_a_check_that_reads_the_source_proves_nothing(kinds, test, repro, lines_run, expected):
    files = SHOP | {"check_price.py": f"def test_total():\n    {test}\n"}
    assert kinds(files, starting_with("once = True"), repro=repro, lines_run=lines_run) == expected


@pytest.mark.parametrize(("lines", "expected"), [({2, 3}, set()), ({2, 3, 4, 5}, {"swallows-error"})])
def test_a_handler_that_the_check_never_enters_did_not_make_it_pass(kinds, lines, expected):
    edits = starting_with("try:\n    tidy()\nexcept Exception:\n    pass")
    assert kinds(SHOP, edits, lines_run={"shop/price.py": lines}) == expected
