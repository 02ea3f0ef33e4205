"""The PAC-Bayes certificates of an ensemble, with any number of classes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wvjax import pacbayes
from wvjax.numerics.confidence import upper_limit
from wvjax.pacbayes.formulas import SHARED_EXAMPLES_NEEDED
from wvjax.pacbayes.labels import as_predictions, refuse_missing, refuse_unlike
from wvjax.pacbayes.weights import class_totals
from wvjax.tables.ensembles import wording
from wvjax.tables.ensembles.archives import read_arrays
from wvjax.tables.ensembles.summary import EnsembleSummary, Recommendation
from wvjax.tables.reading.sheets import listing
from wvjax.tables.report import Block, Reported, decisions_frame, rows_for_json
from wvjax.text import for_json
from wvjax.voting.ties import TIE_TOLERANCE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_MEMBERS = 2000
STEPS = len(pacbayes.METHODS)
RULES = ("majority", *pacbayes.METHODS)
# The method is fixed before any bound is seen, or else each would need a share of delta.
_RECOMMENDED = "cctnd"


@dataclass(frozen=True, eq=False, repr=False)
class EnsembleAssessment(EnsembleSummary, Reported):
    """An ensemble's certificates, from `wvjax.assess`. It displays as the report.

    Its fields are those of `EnsembleSummary`.

    >>> import numpy as np, wvjax
    >>> np.savez("forest.npz", predictions=[["cat"], ["cat"], ["dog"]], labels=["cat"])
    >>> wvjax.assess("forest.npz").decide(rule="majority")["decision"].tolist()
    ['cat']
    """

    _predictions: np.ndarray = field(kw_only=True)

    def decide(self, votes: Any = None, *, rule: str | None = None) -> pd.DataFrame:
        """Decide the examples that were assessed, or new ones.

        Args:
            votes: Predictions, as voters × examples. The default is those that were assessed.
            rule: "majority" or a method. The default is the recommended one.

        Returns:
            Each item's `decision`, and the `margin` of weight by which it beat the next class. A
            tie goes to the class that sorts first.
        """
        name = self.recommendation.rule if rule is None else checked_rule(rule)
        if name != "majority" and name not in self.by_voter:
            raise ValueError(f"{name} needs more examples that are held out from each pair")
        predictions = self._predictions if votes is None else as_predictions(votes)
        if len(predictions) != self.voters:
            raise ValueError(
                f"votes has {len(predictions)} rows, but needs one for each of {self.voters} voters"
            )
        rho = np.ones(self.voters) / self.voters if name == "majority" else self.by_voter[name]
        decided = pacbayes.predict(predictions, np.asarray(rho))
        chunks = class_totals(predictions, np.asarray(rho)[:, None])
        # A row of zeros is the runner-up where all the voters agree.
        ranked = (np.sort(np.pad(totals, ((0, 1), (0, 0))), axis=0) for _, _, totals in chunks)
        margin = np.concatenate([np.zeros(0), *(totals[-1] - totals[-2] for totals in ranked)])
        return decisions_frame(
            range(len(decided)), decided, np.where(margin > TIE_TOLERANCE, margin, 0)
        )

    def plot(self) -> "Figure":
        """Draw the voters' weights, and each method's bounds.

        Returns:
            A matplotlib figure, which a notebook shows and whose `savefig` writes a file.
        """
        from wvjax.plots.assessments import draw

        return draw(self)

    def to_dict(self) -> dict[str, Any]:
        """The report for strict JSON, as `wvjax assess --json` prints it.

        Returns:
            The fields, with each table as a list of rows.
        """
        counts = ("items", "voters", "votes", "classes", "majority_error")
        report = {name: getattr(self, name) for name in counts} | {
            "recommendation": vars(self.recommendation),
            "by_rule": rows_for_json(self.by_rule),
            "by_voter": rows_for_json(self.by_voter),
            "notes": self.notes,
        }
        return dict(for_json(report))

    def _blocks(self) -> list[Block]:
        return wording.blocks(self)


def checked_rule(name: Any) -> str:
    if not (isinstance(name, str) and name in RULES):
        raise ValueError(f"the rule for an ensemble is one of {', '.join(RULES)}; not {name!r:.40}")
    return name


def assess_ensemble(path: Any, delta: float, advance: Callable[[int], None]) -> EnsembleAssessment:
    arrays, unused = read_arrays(path)
    try:
        stats = _statistics(arrays)
        found: dict[str, pacbayes.Certificate] = {}
        for method in pacbayes.METHODS:
            if stats.overlap.min() >= SHARED_EXAMPLES_NEEDED[method]:
                found[method] = pacbayes.optimize(stats, method, delta=delta)
            advance(1)
    except ValueError as problem:
        raise ValueError(f"{path}: {problem}") from None
    predictions, labels = arrays["predictions"], arrays["labels"]
    held = np.broadcast_to(arrays.get("mask", True), predictions.shape).astype(bool, copy=False)
    best = found.get(_RECOMMENDED, found["fo"])
    seen, right = np.diagonal(stats.overlap), np.diagonal(stats.both_right)
    record = {"held_out": seen, "right": right, "competence": right / seen}
    return EnsembleAssessment(
        items=int(held.any(axis=0).sum()),
        voters=stats.voters,
        votes=int(seen.sum()),
        classes=len(np.unique(labels)),
        majority_error=_error(predictions, held, labels),
        by_voter=pd.DataFrame(
            record | {name: x.rho for name, x in found.items()},
            pd.RangeIndex(stats.voters, name="voter"),
        ),
        by_rule=_by_rule(stats, found, arrays),
        recommendation=Recommendation(best.method, best.bound, delta),
        notes=_notes(found, unused, arrays),
        _predictions=predictions,
    )


def _statistics(arrays: dict[str, np.ndarray]) -> pacbayes.Statistics:
    predictions = as_predictions(arrays["predictions"])
    if len(predictions) > MAX_MEMBERS:
        raise ValueError(
            f"predictions has {len(predictions):,} voters (rows), and the limit is "
            f"{MAX_MEMBERS:,}; if the rows are examples, transpose it"
        )
    for name in ("predictions", "test_predictions"):
        values = arrays.get(name, np.zeros(0, int))
        if values.dtype.kind == "f" and (values > np.floor(values)).any():
            raise ValueError(f"{name} holds fractions; it needs classes, not probabilities")
    if "test_labels" in arrays:
        tests, truths = arrays["test_predictions"], arrays["test_labels"]
        if tests.shape != (len(predictions), truths.size) or truths.ndim != 1 or not truths.size:
            raise ValueError(
                f"test_predictions must be voters × examples, with a test label for each example; "
                f"their shapes are {tests.shape} and {truths.shape}"
            )
        refuse_missing("test_predictions", tests)
        refuse_missing("test_labels", truths)
        refuse_unlike(tests, truths)
    return pacbayes.statistics(predictions, arrays["labels"], arrays.get("mask"))


def _by_rule(
    stats: pacbayes.Statistics, found: dict[Any, pacbayes.Certificate], arrays: dict[str, Any]
) -> pd.DataFrame:
    def tested(rho: np.ndarray | None, delta: float) -> tuple[float, float]:
        """The error on the test set, and the binomial bound that it gives."""
        if "test_labels" not in arrays:
            return math.nan, math.nan
        wrong = pacbayes.predict(arrays["test_predictions"], rho) != arrays["test_labels"]
        return float(wrong.mean()), float(upper_limit(int(wrong.sum()), len(wrong), delta))

    delta = found["fo"].delta
    equal, optimized = tested(None, delta), {x: tested(y.rho, delta) for x, y in found.items()}
    rows = [
        {
            "rule": name,
            "equal_bound": pacbayes.certificate(stats, name, delta=best.delta).bound,
            "optimized_bound": best.bound,
            "equal_test_error": equal[0],
            "optimized_test_error": optimized[name][0],
            "equal_test_bound": equal[1],
            "optimized_test_bound": optimized[name][1],
        }
        for name, best in found.items()
    ]
    return pd.DataFrame(rows).set_index("rule")


def _notes(
    found: dict[Any, pacbayes.Certificate], unused: list[str], arrays: dict[str, np.ndarray]
) -> list[str]:
    concerns: dict[str, list[str]] = {
        "Arrays that were not used": unused,
        "Predicted classes that no label has, which are never right": _strays(arrays),
        "Left out, since some pair of voters shares too few held-out examples": [
            name for name in pacbayes.METHODS if name not in found
        ],
        "The statistics contradict each other, so the mask may depend on the labels": [
            name for name, best in found.items() if best.contradictory
        ],
        "The search stopped early, so the bound holds but may not be the least": [
            name for name, best in found.items() if not (best.converged or best.vacuous)
        ],
    }
    notes = [f"{concern}: {listing(names)}." for concern, names in concerns.items() if names]
    unmasked = "There is no mask, so the bounds hold only if no voter was fitted to these examples."
    return notes if "mask" in arrays else [*notes, unmasked]


def _strays(arrays: dict[str, np.ndarray]) -> list[str]:
    """They show labels coded another way, or a filler outside the mask, which decisions hear."""
    classes = np.unique(arrays["labels"])
    strays = [np.unique(row[~np.isin(row, classes)]) for row in arrays["predictions"]]
    return [str(stray) for stray in np.unique(np.concatenate(strays)).tolist()]


def _error(predictions: np.ndarray, held: np.ndarray, labels: np.ndarray) -> float:
    """Over the examples that some voter did not see, with a tie shared among the leaders."""
    credit = 0.0
    for chunk, classes, totals in class_totals(predictions, held):
        leads = (totals == totals.max(axis=0)) & (totals > 0)
        is_true = classes[:, None] == labels[chunk]
        credit += ((leads & is_true).sum(axis=0) / np.maximum(leads.sum(axis=0), 1)).sum()
    examples = held.any(axis=0).sum()
    return float((examples - credit) / examples)
