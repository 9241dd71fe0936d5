"""Runs a skill's failed Python program again, past each error, as a shell goes on after a failed command."""

import ast
import contextlib
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

# Errors that are passed over before the program is ended, since they can keep a loop from ending.
MAX_ERRORS = 200
# A stand-in can do that too. The step has failed already, and so is not made to time out as well.
MAX_SECONDS = 4

STATEMENTS = (
    ast.Expr, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Assert, ast.Return, ast.Raise,
    ast.If, ast.For, ast.While, ast.With, ast.Import,
)  # fmt: skip
EXPRESSIONS = (ast.Call, ast.Subscript, ast.BinOp, ast.Compare, ast.ListComp, ast.DictComp)
# These mean something else inside a lambda.
SCOPED_NODES = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr)
SCOPED_NAMES = {"super", "locals", "vars", "eval", "exec"}


def can_be_deferred(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not any(
        isinstance(part, SCOPED_NODES) or (isinstance(part, ast.Name) and part.id in SCOPED_NAMES)
        for part in ast.walk(node)
    )


class Lenient(ast.NodeTransformer):
    """Gives a failed expression the value of a stand-in, and lets each statement fail alone."""

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = [self.visit(statement) for statement in node.body]
        return node

    def visit(self, node: ast.AST) -> Any:
        node = super().visit(node)
        if isinstance(node, EXPRESSIONS) and can_be_deferred(node):
            deferred = ast.Lambda(ast.arguments([], [], None, [], [], None, []), node)
            return ast.Call(ast.Name("__attempt__", ast.Load()), [deferred], [])
        if not isinstance(node, STATEMENTS):
            return node
        targets = node.targets if isinstance(node, ast.Assign) else []
        names = [
            name.id
            for target in targets
            for name in ast.walk(target)
            if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)
        ]
        recovery = ast.parse(" = ".join([*names, "__failed__()"])).body
        return ast.Try([node], [ast.ExceptHandler(ast.Name("Exception", ast.Load()), None, recovery)], [], [])


def run(source: str, file: str, stand_in: object) -> None:
    errors = 0

    def failed() -> object:
        nonlocal errors
        errors += 1
        if errors > MAX_ERRORS:
            os._exit(1)
        return stand_in

    def attempt(expression: Callable[[], object]) -> object:
        try:
            return expression()
        except SystemExit as stop:
            if not stop.code:
                raise
            return failed()
        except Exception:  # noqa: BLE001
            return failed()

    signal.signal(signal.SIGALRM, lambda *_: os._exit(1))
    signal.alarm(MAX_SECONDS)
    tree = ast.fix_missing_locations(Lenient().visit(ast.parse(source)))
    names = {"__name__": "__main__", "__file__": file, "__attempt__": attempt, "__failed__": failed}
    with contextlib.suppress(SystemExit):  # The first run's failure stands.
        exec(compile(tree, file, "exec"), names)  # noqa: S102
    sys.stdout.flush()
