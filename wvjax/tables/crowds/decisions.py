"""Decisions on the items of a table, by a fitted rule."""

import dataclasses

import numpy as np
import pandas as pd

from wvjax.tables.crowds.rules import Rule, tally
from wvjax.tables.reading.vote_table import VoteTable
from wvjax.tables.report import decisions_frame


def decisions(table: VoteTable, rule: Rule, voters: list[str], *, stranger: float) -> pd.DataFrame:
    """`rule` was fitted for `voters`, and any other voter of `table` has the weight `stranger`."""

    def extended(values: np.ndarray, last: float) -> np.ndarray:
        return np.append(values, last)[None]

    # pandas numbers an unknown voter −1, which picks the extra weight at the end.
    position = np.arange(len(voters) + 1)[pd.Index(voters).get_indexer(table.voters)]
    rank = None if rule.rank is None else extended(rule.rank, -1)
    rule = Rule(extended(rule.if_yes, stranger), extended(rule.if_no, -stranger), rule.bias, rank)
    votes = dataclasses.replace(
        table.votes, voter=position[table.votes.voter], voters=len(voters) + 1
    )
    margin = np.where(votes.per_item() > 0, tally(rule, votes).margin, 0)[table.listed]
    margin[np.isnan(margin)] = 0
    words = np.array([table.labels.no, None, table.labels.yes], object)
    return decisions_frame(
        table.items[table.listed], words[np.sign(margin).astype(int) + 1], abs(margin)
    )
