"""`wvjax.assess`"""

import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from wvjax.progress import progress_bar

if TYPE_CHECKING:
    from wvjax.tables.crowds.record import Assessment
    from wvjax.tables.ensembles.assessing import EnsembleAssessment


def assess(
    votes: Any,
    *,
    truth: Any = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    abstain: Any = (),
    ignore: str | Sequence[str] = (),
    delta: float = 0.05,
    progress: bool = True,
) -> "Assessment | EnsembleAssessment":
    """Learn whom to trust, how to combine their votes, and how often the result will be wrong.

    Args:
        votes: A path or a data frame of yes-or-no votes, with a column for each voter or with the
            columns item, voter and vote. An .npz file of an ensemble's `predictions`, `labels` and
            optional `mask` gets PAC-Bayes certificates instead.
        truth: The truth, if it is not a column of `votes`: a path or a data frame of item and
            truth, a series, or a mapping.
        columns: The names of all the columns of a file without a header, such as
            "voter,item,vote"; or the roles of some, such as {"truth": "label"}.
        abstain: A value, or a list of them, that stands for no vote.
        ignore: A column, or a list of them, to leave out.
        delta: The chance that the bound, or one voter's interval, is wrong.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A record that displays as the report, and whose `decide` method decides new votes.
    """
    # These bring pandas, which `import wvjax` does without.
    from wvjax.tables.crowds import assessing as crowds
    from wvjax.tables.ensembles import archives
    from wvjax.tables.ensembles import assessing as ensembles
    from wvjax.tables.reading.vote_table import read_votes

    if isinstance(delta, bool) or not (isinstance(delta, numbers.Real) and 0 < float(delta) < 1):
        raise ValueError(f"delta must be above 0 and below 1 (95% is 0.05), not {delta!r:.40}")
    options = {"truth": truth, "columns": columns, "abstain": abstain, "ignore": ignore}
    if not archives.is_archive(votes):
        table = read_votes(votes, **options)
        with progress_bar("Assessing", crowds.STEPS, show=progress) as advance:
            return crowds.assess_table(table, float(delta), advance)
    for name, value in options.items():
        if not (value is None or (isinstance(value, list | tuple) and not value)):
            raise ValueError(f"--{name} is for a table of votes, and {votes} is an ensemble")
    with progress_bar("Certifying", ensembles.STEPS, show=progress) as advance:
        return ensembles.assess_ensemble(votes, float(delta), advance)
