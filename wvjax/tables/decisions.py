"""Decisions on the items of a table, by a fitted rule."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from wvjax.tables.reading import VoteTable
from wvjax.tables.rules import Rule, tally


def decisions(table: VoteTable, rule: Rule, voters: list[str], *, stranger: float) -> pd.DataFrame:
    """`rule` was fitted for `voters`, and any other voter of `table` has the weight `stranger`."""

    def seated(values: np.ndarray, last: float) -> np.ndarray:
        return np.append(values, last)[None]

    # The number −1 of an unknown voter picks the seat that is added here.
    seat = np.arange(len(voters) + 1)[pd.Index(voters).get_indexer(table.voters)]
    rank = None if rule.rank is None else seated(rule.rank, -1)
    rule = Rule(seated(rule.if_yes, stranger), seated(rule.if_no, -stranger), rule.bias, rank)
    votes = dataclasses.replace(table.votes, voter=seat[table.votes.voter], voters=len(voters) + 1)
    margin = np.where(votes.per_item() > 0, tally(rule, votes).margin, 0)[table.listed]
    margin[np.isnan(margin)] = 0
    words = np.array([table.labels.no, None, table.labels.yes], object)
    return as_frame(table.items[table.listed], words[np.sign(margin).astype(int) + 1], abs(margin))


def as_frame(items: Any, decided: np.ndarray, margin: np.ndarray) -> pd.DataFrame:
    index = pd.Index(list(items), name="item", tupleize_cols=False)
    # Without a stated type, the label 1 would become 1.0 beside a tie.
    decision = pd.Series(decided, index, dtype=decided.dtype)
    return pd.DataFrame({"decision": decision, "margin": margin}, index)
