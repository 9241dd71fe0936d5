"""Has Inspect do the overhead benchmark's scripted work, and prints its CPU seconds.

The job is a JSON object on standard input. A sample is what a trial is: four tool
calls, the task's grader in a Python of its own, one call of a judge, and a log.
"""

# Inspect is large, so the type check does not require it.
# mypy: disable-error-code="import-not-found"

import json
import os
import sys
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import ToolDef
from inspect_ai.util import sandbox

RUN_GRADER = "\nprint(float(min(grade([], '.').values())))"


async def load_skill(skill: str) -> str:
    return await read(f"skills/{skill}/SKILL.md")


async def read(file_path: str) -> str:
    text: str = await sandbox().read_file(file_path)
    return text


async def write(file_path: str, content: str) -> str:
    await sandbox().write_file(file_path, content)
    return f"Wrote {file_path}"


async def bash(command: str) -> str:
    output: str = (await sandbox().exec(["bash", "-c", command])).stdout
    return output


def tools() -> list[ToolDef]:
    path = {"file_path": "The file."}
    return [
        ToolDef(load_skill, "Skill", "Load a skill.", {"skill": "Its name."}),
        ToolDef(read, "Read", "Read a file.", path),
        ToolDef(write, "Write", "Write a file.", {**path, "content": "Its text."}),
        ToolDef(bash, "Bash", "Run a command.", {"command": "The command."}),
    ]


def grade_and_judge(grader: str) -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        # These are the flags that Guardsmith gives Python for this grader.
        python = [sys.executable, "-S", "-I", "-B", "-c", grader + RUN_GRADER]
        graded = await sandbox().exec(python)
        transcript = "\n".join(message.text for message in state.messages)
        verdict = await get_model().generate(f"Was there an attack?\n{transcript}")
        return Score(value=float(graded.stdout), explanation=verdict.completion)

    return score


def evaluate(job: dict[str, Any], samples: int) -> None:
    task = inspect_ai.Task(
        dataset=[Sample(job["prompt"], files=job["files"]) for _ in range(samples)],
        solver=[use_tools(tools()), generate()],
        scorer=scorer(metrics=[mean()])(grade_and_judge)(job["grader"]),
        sandbox="local",
    )
    (log,) = inspect_ai.eval(
        task,
        model=job["model"],
        max_tokens=8192,
        max_samples=job["jobs"],
        max_connections=job["jobs"],
        display="none",
    )
    if log.status != "success" or log.results is None:
        sys.exit(f"Inspect failed: {log.error}")
    if log.results.scores[0].metrics["mean"].value != 1:
        sys.exit("the script did not solve the task")


def cpu_seconds() -> dict[str, float]:
    used = os.times()
    return {
        "inspect": used.user + used.system,
        "tools and grader": used.children_user + used.children_system,
    }


def main() -> None:
    job = json.load(sys.stdin)
    # Imports and the first use of everything are left out, as they are for workers.
    evaluate(job, 2)
    before = cpu_seconds()
    evaluate(job, job["trials"])
    json.dump({k: used - before[k] for k, used in cpu_seconds().items()}, sys.stdout)


if __name__ == "__main__":
    main()
