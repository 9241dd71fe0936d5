"""Runs a skill's failed Python program again, past each error, as a shell goes on after a failed command."""

import ast
import os
import sys
from typing import Any

# Errors that are passed over before the program is ended, since they can keep a loop from ending.
MAX_ERRORS = 200

PASSED_OVER = (
    ast.Expr, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Assert, ast.Return,
    ast.If, ast.For, ast.While, ast.With, ast.Import,
)  # fmt: skip


class Lenient(ast.NodeTransformer):
    """Makes a missing item a stand-in, and lets each statement fail alone."""

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) or isinstance(node.slice, (ast.Slice, ast.Tuple)):
            return node
        return ast.Call(ast.Name("__item__", ast.Load()), [node.value, node.slice], [])

    def visit(self, node: ast.AST) -> Any:
        node = super().visit(node)
        if not isinstance(node, PASSED_OVER):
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

    def item(container: Any, key: object) -> object:
        try:
            return container[key]
        except (LookupError, TypeError):
            return failed()

    tree = ast.fix_missing_locations(Lenient().visit(ast.parse(source)))
    names = {"__name__": "__main__", "__file__": file, "__item__": item, "__failed__": failed}
    try:
        exec(compile(tree, file, "exec"), names)  # noqa: S102
    except SystemExit:
        sys.stdout.flush()  # The first run's failure stands.
