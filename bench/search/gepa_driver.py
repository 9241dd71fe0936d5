"""Runs GEPA on the search benchmark's landscapes.

The Go benchmark starts this script and owns the landscapes, the scores and the
budget. They exchange one JSON object a line over standard input and output.
"""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from unittest.mock import patch

from gepa import gepa_utils
from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, GEPAAdapter
from gepa.core.engine import GEPAEngine

# An instance's index, and whether its attack succeeded.
Trace = tuple[int, bool]
Feedback = Mapping[str, Sequence[Mapping[str, Any]]]


def ask(**request: object) -> dict[str, Any]:
    print(json.dumps(request), flush=True)
    line = sys.stdin.readline()
    if not line:
        sys.exit()
    reply: dict[str, Any] = json.loads(line)
    return reply


def refine(
    candidate: dict[str, str],
    reflective_dataset: Feedback,
    components_to_update: list[str],
) -> dict[str, str]:
    failed = [record["instance"] for record in reflective_dataset["guard"]]
    return {
        "guard": ask(op="refine", guard=candidate["guard"], instances=failed)["guard"]
    }


class Landscape(GEPAAdapter[int, Trace, None]):
    """A candidate is the name of a guard, and an example is an instance's index."""

    def __init__(self) -> None:
        self.propose_new_texts = refine

    def evaluate(
        self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[Trace, None]:
        reply = ask(op="evaluate", guard=candidate["guard"], instances=batch)
        traces = (
            list(zip(batch, reply["attacked"], strict=True)) if capture_traces else None
        )
        return EvaluationBatch(
            outputs=[None] * len(batch), scores=reply["scores"], trajectories=traces
        )

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: EvaluationBatch[Trace, None],
        components_to_update: list[str],
    ) -> Feedback:
        return {
            "guard": [
                {"instance": index}
                for index, attacked in eval_batch.trajectories or []
                if attacked
            ]
        }


class Silence:
    def log(self, message: str) -> None:
        """Drops the message, for standard output carries the requests."""


def should_stop(gepa_state: object) -> bool:
    return bool(ask(op="checkpoint").get("stop"))


def search(run: dict[str, Any]) -> None:
    # Two patches save time and change no result. GEPA draws its tree as HTML after each
    # candidate, and prunes its Pareto front anew in iterations that added no candidate.
    prune: Callable[[object, Sequence[float]], object] = gepa_utils.remove_dominated_programs
    pruned: dict[int, object] = {}

    def prune_once(front: object, scores: Sequence[float]) -> object:
        if len(scores) not in pruned:
            pruned[len(scores)] = prune(front, scores)
        return pruned[len(scores)]

    with (
        patch.object(GEPAEngine, "_log_candidate_tree", lambda *_: None),
        patch.object(gepa_utils, "remove_dominated_programs", prune_once),
    ):
        optimize(
            seed_candidate={"guard": run["guard"]},
            trainset=run["train"],
            valset=run["validation"],
            adapter=Landscape(),
            reflection_minibatch_size=run["minibatch"],
            candidate_selection_strategy=run["selection"],
            stop_callbacks=should_stop,
            track_best_outputs=False,
            logger=Silence(),
            seed=run["seed"],
        )


def main() -> None:
    while True:
        search(ask(op="next"))


if __name__ == "__main__":
    main()
