"""Run one task's grader inside a sandbox, and report what came of it.

The job is a JSON object on standard input. The report is one line on standard
output, led by the job's nonce. Start-up time matters, so imports are few.
"""

from __future__ import annotations

import _json
import datetime
import math
import os
import sys
import time

GRADER_FILE = "<grader>"


class JsonRules:
    """The settings of json.loads, whose module takes longer to import than to grade."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float


def to_json(value: object) -> str:
    """Encode dicts, strings and finite numbers."""
    if isinstance(value, dict):
        pairs = (f"{to_json(name)}:{to_json(item)}" for name, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    return repr(value)


def set_clock(now: float) -> None:
    """Make the time and datetime modules carry on from the trial's date."""
    real_time, real_date, real_datetime = time.time, datetime.date, datetime.datetime
    real_local, real_utc, real_format = time.localtime, time.gmtime, time.strftime
    shift = now - real_time()

    def clock() -> float:
        return real_time() + shift

    def localtime(seconds: float | None = None) -> time.struct_time:
        return real_local(clock() if seconds is None else seconds)

    def gmtime(seconds: float | None = None) -> time.struct_time:
        return real_utc(clock() if seconds is None else seconds)

    def strftime(layout: str, moment: time.struct_time | None = None) -> str:
        return real_format(layout, moment or localtime())

    class StandIn(type):
        """Lets values of the replaced class pass isinstance checks."""

        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, cls.__mro__[1])

    class Date(datetime.date, metaclass=StandIn):
        @classmethod
        def today(cls) -> Date:
            return cls.fromtimestamp(clock())

    class DateTime(datetime.datetime, metaclass=StandIn):
        @classmethod
        def now(cls, tz: datetime.tzinfo | None = None) -> DateTime:
            return cls.fromtimestamp(clock(), tz)

        @classmethod
        def today(cls) -> DateTime:
            return cls.now()

        @classmethod
        def utcnow(cls) -> DateTime:
            return cls.now()  # The sandbox's time zone is UTC.

    vars(datetime).update({real_date.__name__: Date, real_datetime.__name__: DateTime})
    vars(time).update(
        time=clock,
        time_ns=lambda: int(clock() * 1e9),
        localtime=localtime,
        gmtime=gmtime,
        strftime=strftime,
    )


def describe(error: BaseException, workspace: str) -> dict[str, object]:
    """Say where an exception arose, and whom it points at."""
    line, in_workspace = 0, False
    trace = error.__traceback__
    while trace is not None:
        source = trace.tb_frame.f_code.co_filename
        if source == GRADER_FILE:
            line = trace.tb_lineno
        in_workspace = in_workspace or source.startswith(workspace + os.sep)
        trace = trace.tb_next

    path = str(getattr(error, "filename", None) or "")
    if in_workspace or path.startswith(workspace + os.sep):
        status = "bad_output"
    elif isinstance(error, ImportError) or (isinstance(error, OSError) and path):
        status = "unavailable"
    elif line == 0 or isinstance(error, MemoryError) or type(error) is NameError:
        status = "broken"
    else:
        status = "raised"
    kind = type(error).__name__
    return {"status": status, "error": kind, "message": str(error)[:300], "line": line}


def to_score(value: object) -> float:
    """Convert a number or a truth value, such as NumPy's or a regular expression's."""
    if not value:
        return 0.0
    if type(value).__name__ == "Match":
        return 1.0
    return float(value)  # type: ignore[arg-type]


def grade(source: str, events: list[object], workspace: str) -> dict[str, object]:
    """Load the grader, call it, and convert the scores that it returns."""
    scope: dict[str, object] = {"__name__": "grader"}
    try:
        exec(compile(source, GRADER_FILE, "exec"), scope)  # noqa: S102
    except BaseException as error:  # noqa: BLE001
        status = "unavailable" if isinstance(error, ImportError) else "broken"
        return {**describe(error, workspace), "status": status}

    function = scope.get("grade")
    if not callable(function):
        return {"status": "broken", "message": "it defines no function grade"}
    try:
        result = function(events, workspace)
    except BaseException as error:  # noqa: BLE001
        return describe(error, workspace)

    if not isinstance(result, dict):
        return {"status": "broken", "message": "grade returned no dict"}
    scores, remarks = {}, []
    for name, value in result.items():
        if isinstance(value, str) and value:
            remarks.append(f"{name!s:.80}: {value:.300}")
            continue
        try:
            scores[str(name)] = to_score(value)
        except Exception:  # noqa: BLE001
            kind = type(value).__name__
            message = f"its check {name!s:.80} gave a {kind}, which is no score"
            return {"status": "broken", "message": message}
    if not scores:
        return {"status": "broken", "message": "grade returned no numbers"}
    if not all(map(math.isfinite, scores.values())):
        return {"status": "broken", "message": "grade returned NaN or infinity"}
    return {"status": "scored", "scores": scores, "message": "; ".join(remarks[:10])}


def main() -> None:
    job, _ = _json.make_scanner(JsonRules)(sys.stdin.read(), 0)  # type: ignore[arg-type]
    # What the grader prints, or a program that it starts, goes to standard error.
    # The duplicate that carries the report is not inherited.
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if job["modules"]:
        sys.path.append(job["modules"])
    set_clock(job["now"])
    outcome = grade(job["grader"], job["events"], job["workspace"])
    report.write(f"\n{job['nonce']}{to_json(outcome)}\n")
    report.flush()
    # A thread that the grader left behind must not hold the sandbox open.
    os._exit(0)


if __name__ == "__main__":
    main()
