"""Mutation testing of the code that decides: one small change at a time, and does a test notice?

    python benchmarks/mutants.py [--minutes N] [--seconds S] [--again OUTPUT] [--only FILE...] [-- PYTEST_ARGUMENTS]

The tests run once, traced. Each mutant then replaces one function's code in a fork of that process, and meets the
quickest tests that reach its line. That spares it the imports and the trained run that the fixtures need, which a tool
that starts pytest for each mutant pays every time. Only function bodies change: no constant or field constraint does.
"""

import argparse
import ast
import gc
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType

import numba
import pytest
from _pytest.runner import runtestprotocol
from hypothesis import Phase, settings

from privreg.evaluation import kernels

ROOT = Path(__file__).resolve().parent.parent
DECIDING = [
    *(f"evaluation/{name}.py" for name in ("gates", "privacy", "evidence", "controls")),
    *(f"signing/{name}.py" for name in ("acceptance", "bundle", "standing", "trust")),
    *(f"steps/{name}.py" for name in ("verify", "reproductions", "history")),
    "evaluation/decision.py",
]
FOLDERS = ("contracts", "signing", "evaluation")
TESTS = ("deciding_lines", "approving_lines", "decision", "validators", "revocation", "parser_fuzz", "verify", "trust")
TESTS += ("signing", "documents", "releases", "score_files", "evaluate", "tampering", "bounds", "bootstrap", "cases")
TESTS += ("exact_bounds", "attackers", "groups", "utility_intervals", "bindings", "signing_lines", "signing_keyless")
TESTS += ("signing_process", "attestation", "publish", "large_signed_files", "signals")
KERNELS = {name: each for name, each in vars(kernels).items() if numba.extending.is_jitted(each)}
OPERATORS = {
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    **{
        a: [b]
        for pair in [(ast.Eq, ast.NotEq), (ast.In, ast.NotIn), (ast.Is, ast.IsNot)]
        for a, b in (pair, pair[::-1])
    },
    **{a: [b] for pair in [(ast.Add, ast.Sub), (ast.Mult, ast.Div)] for a, b in (pair, pair[::-1])},
    ast.BitAnd: [ast.BitOr],
}
OPPOSITES = {"min": "max", "any": "all", "upper": "lower", "at_most": "at_least", "baseline": "candidate"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}


def changes(node):
    """Each (field, value) that makes a mutant of this node."""
    match node:
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                yield from (("ops", [*ops[:at], other(), *ops[at + 1 :]]) for other in OPERATORS[type(op)])
        case ast.BinOp(op=op):
            yield from (("op", other()) for other in OPERATORS.get(type(op), []))
        case ast.BoolOp(op=op, values=values):
            neutral = ast.Constant(isinstance(op, ast.And))
            yield from (("values", [*values[:at], neutral, *values[at + 1 :]]) for at in range(len(values)))
        case ast.If() | ast.IfExp():
            yield "test", ast.BoolOp(ast.Or(), [node.test, ast.Constant(True)])
            yield "test", ast.BoolOp(ast.And(), [node.test, ast.Constant(False)])
        case ast.UnaryOp(op=ast.Not() | ast.Invert() | ast.USub()):
            yield "operand", ast.UnaryOp(node.op, node.operand)
        case ast.Expr(value=ast.Call()):
            yield "value", ast.Constant(None)
        case ast.Tuple(elts=[_, ast.Constant(value=str()) | ast.JoinedStr() as text]) if " " in ast.unparse(text):
            # One of a validator's checks, with its message.
            yield "elts", [ast.Constant(True), text]
        case ast.Constant(value=bool(value)):
            yield "value", not value
        case ast.Constant(value=int(value) | float(value)):
            yield "value", value + 1
        case ast.Constant(value=str(word)) if word in OPPOSITES:
            yield "value", OPPOSITES[word]
        case ast.Name(id="min" | "max" | "any" | "all" | "at_most" | "at_least" as word):
            yield "id", OPPOSITES[word]
        case ast.Attribute(attr="min" | "max" | "any" | "all" | "upper" | "lower" as word):
            yield "attr", OPPOSITES[word]


def mutants(file):
    """Each (tree, function's name, node, field, value)."""
    tree = ast.parse(file.read_text())
    for top in tree.body:
        prefix, members = (f"{top.name}.", top.body) if isinstance(top, ast.ClassDef) else ("", [top])
        for function in (each for each in members if isinstance(each, ast.FunctionDef)):
            for node in (node for statement in function.body for node in ast.walk(statement)):
                yield from ((tree, prefix + function.name, node, *change) for change in changes(node))


def described(file, node, field, value):
    before, original = ast.unparse(node), getattr(node, field)
    setattr(node, field, value)
    after = ast.unparse(node)
    setattr(node, field, original)
    texts = (text.partition("\n")[0][:160] for text in (before, after))
    return f"{file.relative_to(ROOT / 'privreg')}:{node.lineno}:{node.col_offset}: {'  ->  '.join(texts)}"


def in_turn(tests, nearby):
    """`nearby` has the tests of each line from the mutant's on. Those that take a rare branch there go first.

    Otherwise the quickest go first, and one case of every test before a second case of any.
    """
    seen, turns = Counter(), {}
    for test in sorted(tests, key=lambda test: test[0]):
        seen[test[1].originalname] += 1
        turns[test] = min(len(each) for each in [tests, *nearby] if test in each), seen[test[1].originalname]
    return sorted(turns, key=turns.get)


def codes(code):
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from codes(each)


def cpu_seconds():
    """This process's, and its finished children's."""
    return time.process_time() + sum(os.times()[2:4])


def report_kernels(lines):
    """Compiled code cannot be traced, so a call of a kernel counts as reaching all its lines."""

    def call(kernel, *arguments):
        lines.update((kernels.__file__, line) for *_, line in kernel.__code__.co_lines())
        for inner in codes(kernel.__code__):
            lines.update((kernels.__file__, line) for *_, line in inner.co_lines())
        return kernel(*arguments)

    vars(kernels).update({name: partial(call, kernel) for name, kernel in KERNELS.items()})


def recompile(name):
    """From the function as it now is, and never into the cache on disk."""
    kernel = KERNELS[name]
    setattr(kernels, name, numba.jit(kernel.signatures, **kernel.targetoptions)(kernel.py_func))


class Mutating:
    def __init__(self, files, minutes, seconds, again):
        self.mutants = {file: list(mutants(file)) for file in files}
        if again:
            left = {line.split(maxsplit=1)[1] for line in again.read_text().splitlines() if " -> " in line}
            for file, made in self.mutants.items():
                made[:] = [mutant for mutant in made if described(file, *mutant[2:]) in left]
        self.end, self.seconds, self.forked, self.shared = time.monotonic() + 60 * minutes, seconds, False, 0.0

    def pytest_collection(self):
        """One failing example is enough, and shrinking it takes seconds."""
        settings.register_profile("unshrunk", settings.default, phases=[Phase.explicit, Phase.generate])
        settings.load_profile("unshrunk")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call):
        if self.forked and call.excinfo:
            os._exit(1)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef):
        start = cpu_seconds()
        try:
            return (yield)
        finally:
            self.shared += (cpu_seconds() - start) * (fixturedef.scope == "session")

    def trace(self, items):
        """The tests that reach each line, with their cost. Session fixtures stay set up, and cost a mutant nothing."""
        reached, names = defaultdict(list), {str(file) for file in self.mutants}
        for item in items:
            lines = set()
            report_kernels(lines)

            def tracer(frame, event, _, lines=lines):
                if (name := frame.f_code.co_filename) not in names:
                    return None
                lines.add((name, frame.f_lineno))
                return tracer

            for follow in (sys.settrace, threading.settrace):
                follow(tracer)
            start = cpu_seconds() - self.shared
            reports = self.run(item)
            for follow in (sys.settrace, threading.settrace):
                follow(None)
            if not all(report.passed for report in reports):
                print(f"left out, since it does not pass unchanged: {item.nodeid}", flush=True)
                continue
            cost = cpu_seconds() - self.shared - start
            for line in lines:
                reached[line].append((cost, item))
        return reached

    def run(self, item):
        """With the session as what comes next, only the session's fixtures outlive the test."""
        return runtestprotocol(item, log=False, nextitem=item.session)

    def outcome(self, file, mutant, tests, functions):
        tree, name, node, field, value = mutant
        if not tests:
            return "unreached"
        scratch = Path(tempfile.mkdtemp())
        if child := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            shutil.rmtree(scratch)
            return {0: "survived", 2: "invalid", -signal.SIGPROF: "hung", -signal.SIGALRM: "hung"}.get(status, "killed")
        status = 2
        try:
            self.forked = True
            # A mutant of the code that stops a process group must be unable to join anyone else's.
            os.setsid()
            tests[0][1].config._tmp_path_factory._basetemp = scratch
            signal.setitimer(signal.ITIMER_PROF, 4 + 4 * self.seconds)
            signal.alarm(round(20 + 10 * self.seconds))
            setattr(node, field, value)
            module = compile(ast.fix_missing_locations(tree), str(file), "exec")
            functions[str(file), name].__code__ = next(code for code in codes(module) if code.co_qualname == name)
            if str(file) == kernels.__file__:
                recompile(name)
            start = cpu_seconds()
            for turn, (cost, item) in enumerate(tests):
                if not turn or cpu_seconds() - start + cost <= self.seconds:
                    self.run(item)
            status = 0
        finally:
            os._exit(status)

    def pytest_runtestloop(self, session):
        reached, total = self.trace(session.items), Counter()
        found = (each for each in gc.get_objects() if type(each) is FunctionType)
        functions = {(each.__code__.co_filename, each.__code__.co_qualname): each for each in found}
        # The first compilation in a process is slow, so the forks inherit one.
        numba.njit("(float64[::1],)")(lambda values: values[0] + 1)
        gc.freeze()
        for file, made in self.mutants.items():
            tally, name = Counter(made=len(made)), file.relative_to(ROOT / "privreg")
            for mutant in made:
                node = mutant[2]
                lines = range(node.lineno, getattr(node, "test", node).end_lineno + 1)
                tests = {test for line in lines for test in reached[str(file), line]}
                tests = in_turn(tests, [set(reached[str(file), node.lineno + further]) for further in range(6)])
                outcome = self.outcome(file, mutant, tests, functions) if time.monotonic() < self.end else "not-run"
                tally[outcome] += 1
                if outcome != "killed":
                    print(f"  {outcome} {described(file, *mutant[2:])}", flush=True)
            print(f"{name}: {dict(tally)}", flush=True)
            total += tally
        print(f"total: {dict(total)}", flush=True)
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=120, help="start no mutant after this long")
    parser.add_argument("--seconds", type=float, default=2, help="CPU time after which a mutant meets no further test")
    parser.add_argument("--again", type=Path, help="an earlier output: try only the mutants that it lists")
    parser.add_argument("--only", nargs="+", help="files, relative to privreg/")
    parser.add_argument("pytest", nargs="*", default=[str(ROOT / f"tests/test_{name}.py") for name in TESTS])
    options, package = parser.parse_args(), ROOT / "privreg"
    if any(name != "lo" and not name.startswith(("tunl", "sit", "gre", "ip6")) for _, name in socket.if_nameindex()):
        parser.error("a mutant of a signer could reach a public log; use a network namespace with only loopback")
    rest = [file for folder in FOLDERS for file in sorted((package / folder).glob("*.py"))]
    files = [package / name for name in options.only or [*DECIDING, *rest]]
    plugin = Mutating(list(dict.fromkeys(files)), options.minutes, options.seconds, options.again)
    return pytest.main(["-q", "-s", "--tb=no", "-p", "no:cacheprovider", *options.pytest], plugins=[plugin])


if __name__ == "__main__":
    sys.exit(main())
