"""All that is learnt from a table of votes."""

import dataclasses
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wvjax.tables.crowds import sampling, semi_supervised, thinning, validation, voters, wording
from wvjax.tables.crowds.dawid_skene import Estimate
from wvjax.tables.crowds.findings import Finding, findings
from wvjax.tables.crowds.fitted import FittedRule
from wvjax.tables.crowds.record import Assessment
from wvjax.tables.crowds.rules import Records, Rule, RuleName, fit, records, tally
from wvjax.tables.crowds.selection import select
from wvjax.tables.crowds.summary import Recommendation, Selection
from wvjax.tables.crowds.validation import Sample
from wvjax.tables.reading.sheets import text_of
from wvjax.tables.reading.vote_table import VoteTable
from wvjax.tables.reading.votes import Votes

STEPS = 4
_FEW_TRUTHS = 30
_FEW_VOTES = 10


class _Learnt(NamedTuple):
    """What differs between a table with truths and one without."""

    sample: Sample
    counts: Records
    rule: Rule
    recommendation: Recommendation
    selection: Selection | None
    by_rule: pd.DataFrame
    assumptions: dict[str, Finding]
    warnings: list[str]
    notes: list[str]


def assess_table(
    table: VoteTable, delta: float, max_error: float | None, advance: Callable[[int], None]
) -> Assessment:
    votes = table.votes.on_items(table.votes.per_item() > 0)
    known, unknown = votes.on_items(votes.known), votes.on_items(~votes.known)
    notes = list(table.notes)
    if silent := table.votes.items - votes.items:
        notes.append(f"Items with no vote, which are not counted: {silent:,}.")
    if known.items:
        learnt = _with_truth(table, known, unknown, delta, max_error, advance)
    elif max_error is None:
        learnt = _without_truth(Sample(known, known, unknown), delta)
    else:
        raise ValueError("--max-error needs the truth for a sample of the items, and none has one")
    names, counts = table.voters, learnt.counts
    by_voter = voters.by_voter(votes, names, counts, delta, estimated=not known.items)
    by_majority = tally(fit("majority", counts), known).losses(known.truth)
    return Assessment(
        items=votes.items,
        voters=votes.voters,
        votes=len(votes.item),
        labelled=known.items,
        classes=votes.classes,
        labels=table.labels.words,
        majority_error=float(by_majority.mean()) if known.items else None,
        by_voter=by_voter,
        confusion=voters.confusion(names, table.labels.words, counts),
        best_voter=by_voter.index[by_voter["competence"].notna()][0],
        idle_voters=[names[i] for i in _idle(votes, learnt)],
        by_rule=learnt.by_rule,
        recommendation=learnt.recommendation,
        selection=learnt.selection,
        assumptions=learnt.assumptions,
        warnings=table.warnings + learnt.warnings,
        notes=notes + learnt.notes,
        _table=table,
        _sample=learnt.sample,
        _records=counts,
        _recommended=_recommended(table, learnt),
    )


def _with_truth(
    table: VoteTable,
    known: Votes,
    unknown: Votes,
    delta: float,
    max_error: float | None,
    advance: Callable[[int], None],
) -> _Learnt:
    # Fixed seeds give one table one report, and leave no split to be shopped for.
    for_folds, for_trial, for_draws, for_tests, for_thinning = np.random.default_rng(0).spawn(5)
    draws, warnings, comparable = thinning.thinned(known, unknown, table.voters, for_thinning)
    sample, words = Sample(known, draws[0], unknown), [text_of(x) for x in table.labels.words]
    doubts = sampling.doubts(sample.measured, unknown, words) if comparable else sampling.Doubts([])
    warnings += doubts.warnings
    with ThreadPoolExecutor(1) as beside:
        # The shuffles take as long as all the rest, and NumPy lets them use a second core.
        testing = beside.submit(findings, known, table.voters, words, for_tests)
        outcomes = validation.cross_validated(sample, for_folds)
        observed = {name: found.error for name, found in outcomes.items()}
        advance(1)
        # A baseline's margins are all alike, so they cannot sort the sure items from the rest.
        trial = validation.choose_and_try(
            sample, for_trial, redrawn=draws[1:], baselines=max_error is None
        )
        advance(1)
        by_rule = _by_rule(observed, _predicted(sample, for_draws))
        advance(1)
        tested = testing.result()
        advance(1)
    bound, held_out = trial.bound(delta), len(trial.wrong)
    if doubts.other_classes:
        decided = tally(trial.rule, unknown).leaders.argmax(axis=0)
        mistakes = outcomes[trial.name].mistakes
        comparable = sampling.error_on_the_rest(known.truth, mistakes, decided) <= bound
    if doubts.clearer or not comparable:
        if max_error is not None:
            raise ValueError(f"--max-error cannot be met. {warnings[-1]}")
        bound = 1.0
    counts = known.items - held_out, held_out, trial.mistakes, trial.ties
    advice = Recommendation(trial.name, bound, delta, *counts)
    selection = None if max_error is None else select(trial, max_error, delta)
    if trial.estimate is not None and not trial.estimate.trusted:
        warnings.append(f"{wording.DISTRUST} So semi_supervised starts from the majority instead.")
    warnings += [finding.message for finding in tested.values() if finding.violated]
    notes = _notes_on_truths(known, trial.name)
    return _Learnt(
        sample, records(known), trial.rule, advice, selection, by_rule, tested, warnings, notes
    )


def _predicted(sample: Sample, rng: np.random.Generator) -> dict[RuleName, Any]:
    if sample.known.classes > 2:
        return {}
    from wvjax.tables.crowds.prediction import predicted  # Nothing else here needs JAX.

    return predicted(sample, rng)


def _notes_on_truths(known: Votes, rule: RuleName) -> list[str]:
    notes = []
    if known.items < _FEW_TRUTHS:
        notes.append(f"With a truth for only {known.items} of the items, every figure is rough.")
    if unproven := np.count_nonzero(known.per_voter() == 0):
        effect = "record" if rule in ("semi_supervised", "majority") else "weight"
        notes.append(f"Voters who saw no item with a truth, and so have no {effect}: {unproven:,}.")
    return notes + ([wording.TWO_CLASSES_ONLY] if known.classes > 2 else [])


def _without_truth(sample: Sample, delta: float) -> _Learnt:
    rule, estimate = semi_supervised.learn(sample.known, sample.unknown)
    advice = Recommendation("semi_supervised" if estimate.trusted else "majority", None, delta)
    distrust = (
        f"No item has a truth, and so no error is promised. {wording.DISTRUST} Decisions use the "
        "majority instead, and a competence here is only a voter's agreement with it."
    )
    warnings = [wording.NO_TRUTH if estimate.trusted else distrust]
    notes = _notes_on_estimate(estimate, sample.unknown) if estimate.trusted else []
    by_rule = _by_rule({}, {})
    return _Learnt(sample, estimate.records, rule, advice, None, by_rule, {}, warnings, notes)


def _notes_on_estimate(estimate: Estimate, votes: Votes) -> list[str]:
    notes = []
    if not estimate.converged:
        notes.append("Dawid-Skene was stopped before it settled, so its competences are rough.")
    if np.median(votes.per_item()) < 3:
        notes.append("Most items have under three votes, too few to tell which voter is right.")
    if np.median(votes.per_voter()[votes.voter]) < _FEW_VOTES:
        notes.append(
            f"Most votes are by voters who cast under {_FEW_VOTES}, too few to tell how good each "
            "is, so --rule majority may decide better."
        )
    return notes


def _by_rule(observed: dict[RuleName, float], expected: dict[RuleName, Any]) -> pd.DataFrame:
    names = [name for name in wording.MEANINGS if name in observed]
    rows = [(observed[name], *expected.get(name, (math.nan, math.nan))) for name in names]
    headers = ["observed", "predicted", "predicted_standard_error"]
    return pd.DataFrame(rows, pd.Index(names, name="rule"), headers, dtype=float)


def _idle(votes: Votes, learnt: _Learnt) -> np.ndarray:
    classes = np.where(votes.known, votes.truth, tally(learnt.rule, votes).decision)
    decided = dataclasses.replace(votes, truth=classes)
    by_decisions = records(decided.on_items(decided.known))
    return voters.idle(votes, records(learnt.sample.known), by_decisions)


def _recommended(table: VoteTable, learnt: _Learnt) -> FittedRule:
    advice, selection = learnt.recommendation, learnt.selection
    return FittedRule(
        advice.rule,
        bound=advice.bound if selection is None else selection.bound,
        delta=advice.delta,
        min_margin=0.0 if selection is None else selection.min_margin,
        _rule=learnt.rule,
        _conventions=table.conventions,
        _panel_sizes=thinning.size_counts(learnt.sample.measured),
    )
