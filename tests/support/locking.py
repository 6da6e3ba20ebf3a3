"""Notices an engine's shared state being used without the engine's lock."""

import inspect
import traceback
from functools import wraps

from pmb_lsp.engine.state.engine import Engine


def watch_lock(engine: Engine, faults: list[str]) -> None:
    """From now on, each such use adds its stack to `faults`. It raises nothing, as a job would hide that."""

    def checked(method):
        @wraps(method)
        def call(*arguments, **options):
            if not engine._lock._is_owned():
                faults.append("".join(traceback.format_stack(limit=5)[:-1]))
            return method(*arguments, **options)

        return call

    state = [
        engine.catalog,
        engine.sources,
        engine.ledger,
        engine.trails,
        engine.rejections,
        engine.index,
        engine.checkouts,
    ]
    for part in state:
        for name, _ in inspect.getmembers(type(part), inspect.isfunction):
            if not name.startswith("_") and name not in ("has_changed", "has_changed_lines"):
                setattr(part, name, checked(getattr(part, name)))
    for table in engine.tables.values():
        table.database.execute = checked(table.database.execute)
