"""`wvjax.assess` and `wvjax.load_rule`"""

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from wvjax.progress import progress_bar

if TYPE_CHECKING:
    from wvjax.tables.crowds.fitted import FittedRule
    from wvjax.tables.crowds.record import Assessment
    from wvjax.tables.ensembles.assessing import EnsembleAssessment


def assess(
    votes: Any,
    *,
    truth: Any = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    abstain: Any = (),
    ignore: str | Sequence[str] = (),
    classes: str | Sequence[Any] | None = None,
    revotes: str | None = None,
    delta: float = 0.05,
    max_error: float | None = None,
    progress: bool = True,
) -> "Assessment | EnsembleAssessment":
    """Learn whom to trust, how to combine their votes, and how often the result will be wrong.

    Args:
        votes: A path or a data frame of votes, with a column for each voter or with the
            columns item, voter and vote. An .npz file of an ensemble's `predictions`, `labels` and
            optional `mask` gets PAC-Bayes certificates instead.
        truth: The truth, if it is not a column of `votes`: a path or a data frame of item and
            truth, a series, or a mapping.
        columns: The names of all the columns of a file without a header, such as
            "voter,item,vote"; or the roles of some, such as {"truth": "label"}.
        abstain: A value, or a list of them, that stands for no vote.
        ignore: A column, or a list of them, to leave out.
        classes: Every class. It is needed only if one looks like a slip or a missing vote.
        revotes: "first" or "last": the row that counts, where a voter changed a vote.
        delta: The chance that the bound, or one voter's interval, is wrong.
        max_error: Decide only the items whose margin is large enough to keep the error among them
            within this, with probability 1 − `delta`.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A record that displays as the report. It has `decide`, `save` and `plot` methods.

    >>> import wvjax
    >>> said = ["cat", "dog", "eel"]
    >>> found = wvjax.assess({"ann": said, "bo": said[::-1], "cy": said})
    >>> found.best_voter, found.decide()["decision"].tolist()
    ('cy', ['cat', 'dog', 'eel'])
    """
    # These bring pandas, and the last one JAX, which `import wvjax` does without.
    from wvjax.tables.crowds import assessing as crowds
    from wvjax.tables.ensembles import archives
    from wvjax.tables.reading.vote_table import read_votes

    delta = _as_chance("delta", delta, "95% is 0.05")
    if max_error is not None:
        max_error = _as_chance("max_error", max_error, "2% is 0.02")
    options = {"truth": truth, "columns": columns, "abstain": abstain, "ignore": ignore}
    options |= {"classes": classes, "revotes": revotes}
    if not archives.is_archive(votes):
        table = read_votes(votes, **options)
        with progress_bar("Assessing", crowds.STEPS, show=progress) as advance:
            return crowds.assess_table(table, delta, max_error, advance)
    for name, value in (options | {"max-error": max_error}).items():
        if not (value is None or (isinstance(value, list | tuple) and not value)):
            raise ValueError(f"--{name} is for a table of votes, and {votes} is an ensemble")
    from wvjax.tables.ensembles import assessing as ensembles

    with progress_bar("Certifying", ensembles.STEPS, show=progress) as advance:
        return ensembles.assess_ensemble(votes, delta, advance)


def load_rule(path: str | os.PathLike[str]) -> "FittedRule":
    """Read a rule that `wvjax assess --save`, or an assessment's `save`, has stored.

    Args:
        path: The JSON file. A damaged one raises a `ValueError` that says what is wrong.

    Returns:
        A record whose `decide` method decides new votes.

    >>> import wvjax
    >>> wvjax.assess({"ann": ["cat", "dog"], "bo": ["cat", "dog"]}).save("rule.json")
    >>> wvjax.load_rule("rule.json").decide({"ann": "dog", "bo": "dog"})["decision"].tolist()
    ['dog']
    """
    from wvjax.tables.crowds.rule_files import read_rule

    return read_rule(path)


def _as_chance(name: str, value: Any, example: str) -> float:
    if isinstance(value, bool) or not (isinstance(value, numbers.Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} must be above 0 and below 1 ({example}), not {value!r:.40}")
    return float(value)
