"""Which of a table's labels are its classes, and which are slips or stand in the wrong column."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from wvjax.tables.reading.labels import (
    MAX_CLASSES,
    MAYBE_WORDS,
    SYNONYMS,
    Census,
    Labels,
    Marks,
    census,
    classes_option,
    folded,
    in_order,
    is_own_word,
    label_spellings,
)
from wvjax.tables.reading.sheets import listing, text_of

_NO_ANSWER = {"?", "??", "-", "--", "skip", "skipped", "abstain", "abstained"}
_PERHAPS_NO_ANSWER = {"unsure", "not sure", "unknown", "unclear", "don't know", "idk", "-1"}
# A slip is at most this share of the label that it was meant for.
_SLIP_SHARE = 0.05
# A label is rare if it has under this share of what an even spread would give it.
_RARE_SHARE = 0.03
# With so many truths for each class, a class that is never among them is suspect.
_AMPLE_TRUTHS = 10


class NotVotesError(ValueError):
    """Some column that was taken for votes holds none. `remedy` suits a wide table."""

    def __init__(self, fault: str, remedy: str) -> None:
        super().__init__(f"{fault}; {remedy}")
        self.fault = fault


class Classes(NamedTuple):
    """`remedy` ends the message about a label that was left out of `labels` as a slip."""

    labels: Labels
    remedy: str = ""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def given_classes(words: Sequence[str], found: Census, abstain: Sequence[str]) -> Classes:
    """The classes that the user named, each written as the table writes it."""
    written = {folded(word): found.written.get(folded(word), word) for word in words}
    if not 2 <= len(written) <= MAX_CLASSES or len(written) < len(words) or "" in written:
        raise ValueError(
            f"--classes needs from 2 to {MAX_CLASSES} different labels, as in cat,dog,eel; "
            f"not {listing(words)}"
        )
    if both := [word for word in abstain if folded(word) in written]:
        raise ValueError(f"{both[0]!r:.40} is given to both --classes and --abstain; choose one")
    labels = Labels(tuple(written[x] for x in in_order(written)), tuple(abstain))
    return Classes(labels, "; if it is a class, add it to --classes")


def find_classes(votes: Marks, truths: Sequence[Marks], abstain: Sequence[str]) -> Classes:
    found, true = census([votes, *truths]), census(truths).counts
    spellings = label_spellings(found, abstain)
    _check_two(votes.sheet.name, spellings, found)
    true = Counter({x: true[x] for x in spellings if x in true})
    slips = _slips(spellings, found.counts, true)
    sound = [x for x in spellings if x not in slips]
    kept = _one_for_each_synonym(sound)
    private: set[str] = set()
    if len(kept) > 2:
        private = _check_columns(votes, set(spellings), true, found)
        _check_count(votes, kept, found)
        _check_truths(votes, true, found)
    labels = Labels(tuple(found.written[x] for x in in_order(kept)), tuple(abstain))
    every = classes_option([found.written[x] for x in [*in_order(kept), *slips]])
    notes = _notes_on_missing(labels, found)
    if len(kept) < len(sound):
        notes.append(f"The labels {found.shown(sound)} were read as ways to write no and yes.")
    warnings = _doubts(kept, true, found, private) if len(kept) > 2 else []
    return Classes(labels, f"; if it is a class, pass {every}", tuple(notes), tuple(warnings))


def _check_two(source: str, spellings: list[str], found: Census) -> None:
    if not spellings:
        raise ValueError(f"{source} holds no votes")
    if len(spellings) == 1:
        raise ValueError(
            f"{source} has only the label {found.shown(spellings)}, and needs two; "
            "an empty cell is a missing vote, not a no"
        )


def _one_for_each_synonym(spellings: list[str]) -> list[str]:
    """A table of yes, no, 1 and 0 has two classes. Among other labels, N and T are just letters."""
    meanings = [SYNONYMS.get(spelling) for spelling in spellings]
    if set(meanings) != {0, 1}:
        return spellings
    return [spellings[meanings.index(meaning)] for meaning in (0, 1)]


def _slips(spellings: list[str], counts: Counter[str], true: Counter[str]) -> list[str]:
    """The labels that are more likely a slip, or no answer, than a class."""
    if len(spellings) > 2 * MAX_CLASSES:
        return []
    slips: list[str] = []
    # A label that is both voted for and true is a class, however rare it is.
    unconfirmed = [x for x in spellings if true[x] in (0, counts[x])]
    for label in reversed(unconfirmed):
        others = [x for x in spellings if x != label and x not in slips]
        if len(others) < 2 or {SYNONYMS.get(x) for x in [label, *others]} == {0, 1}:
            break
        count = counts[label]
        dwarfing = [x for x in others if count <= _SLIP_SHARE * counts[x] or count == 1 < counts[x]]
        no_answer = label in _NO_ANSWER and "+" not in others and not true[label]
        lone_third = len(others) == 2 and count <= 2 and 200 * count <= counts.total()
        dressed = _bare(label) != label and _bare(label) in others
        if no_answer or lone_third or dressed or any(_alike(label, x) for x in dwarfing):
            slips.append(label)
    return slips


def _bare(label: str) -> str:
    """Without the full stop, the emphasis or the quotation marks that a model may add."""
    return unicodedata.normalize("NFKC", label).rstrip(".!").strip("*_`'\"").rstrip(".!")


def _alike(one: str, other: str) -> bool:
    """Whether a slip of a key or two could turn one into the other."""
    if max(len(one), len(other)) == 1 or re.sub(r"[\d.-]", "", one) == re.sub(r"[\d.-]", "", other):
        # Letters and numbered classes are all close, and none is a slip for that.
        return False
    if sorted(one) == sorted(other) or SYNONYMS.get(one, one) == SYNONYMS.get(other):
        return True
    shared = sum(x.size for x in difflib.SequenceMatcher(None, one, other).get_matching_blocks())
    return max(len(one), len(other)) - shared <= 1


def _check_columns(
    votes: Marks, spellings: set[str], true: Counter[str], found: Census
) -> set[str]:
    """Refuse a column whose labels are not those of the rest, as a topic or a score would be.

    It returns the labels that are still found in just one column of several.
    """
    if len(votes.columns) < 2:
        return set()
    held, users = {}, Counter[str]()
    for column, name in zip(votes.columns, votes.names, strict=True):
        counts = census([Marks(votes.sheet, [column], [name])]).counts
        own = Counter({x: count for x, count in counts.items() if x in spellings})
        users.update(list(own))
        # A voter may say one thing or else abstain, but a batch's name fills its column.
        if len(own) > 1 or own.total() == len(votes.sheet.cells):
            held[name] = own
    if foreign := _foreign(held, true):
        row = int((votes.cells[:, votes.names.index(foreign[0])] != 0).argmax())
        rest = true or next((own for name, own in held.items() if name not in foreign), true)
        beside = f", and others hold {found.shown(rest)}" if rest else ""
        raise NotVotesError(
            f"{votes.sheet.place(row)}: the column {foreign[0]!r:.40} holds labels of its own, "
            f"{found.shown(held[foreign[0]])}{beside}",
            "leave out each column that holds no votes, as in "
            f"{' '.join(f'--ignore {name!r:.40}' for name in foreign[:8])}; or if all these labels "
            "are classes, name them with --classes",
        )
    return {label for label, count in users.items() if count == 1}


def _foreign(held: dict[str, Counter[str]], true: Counter[str]) -> list[str]:
    users = Counter(label for own in [true, *held.values()] for label in own)
    if len(held) + bool(true) < 2:
        return []
    # The labels that are linked to the truth, or to the most used label, through some column.
    linked, before = set(true) or {users.most_common(1)[0][0]}, 0
    while len(linked) > before:
        before = len(linked)
        linked.update(*(own for own in held.values() if not linked.isdisjoint(own)))
    usual = _usual_labels(held, true)

    def is_foreign(own: Counter[str]) -> bool:
        odd = [x for x in own if users[x] == 1 or (usual and x not in usual)]
        mostly_odd = len(odd) > 1 and 2 * sum(own[x] for x in odd) > own.total()
        return mostly_odd or linked.isdisjoint(own)

    return [name for name, own in held.items() if is_foreign(own)]


def _usual_labels(held: dict[str, Counter[str]], true: Counter[str]) -> frozenset[str]:
    """Those of ample truths, or those that half the columns keep to over ample votes, if any."""

    def is_ample(own: Counter[str]) -> bool:
        return len(own) > 1 and own.total() >= _AMPLE_TRUTHS * len(own)

    if is_ample(true):
        return frozenset(true)
    kinds = Counter(frozenset(own) for own in held.values() if is_ample(own))
    return next((x for x, count in kinds.items() if 2 * count >= max(len(held), 4)), frozenset())


def _check_count(votes: Marks, kept: list[str], found: Census) -> None:
    where = f"the column {votes.names[0]!r:.40} of " if len(votes.names) == 1 else ""
    fault = f"{where}{votes.sheet.name} has {len(kept):,} labels ({found.shown(kept)})"
    if len(kept) > MAX_CLASSES:
        raise NotVotesError(
            f"{fault}, and the limit is {MAX_CLASSES} classes",
            "merge some, or leave out with --ignore any column that holds no votes",
        )
    if len(kept) > 10 and 2 * len(kept) > found.counts.total():
        raise NotVotesError(
            f"{fault}, which hardly repeat, as votes would",
            "if they are all classes, name them with --classes",
        )


def _check_truths(votes: Marks, true: Counter[str], found: Census) -> None:
    """Truths of 1 and 2 beside votes of 0 and 1 would make three classes, and all of them wrong."""
    unvoted = [x for x in true if true[x] == found.counts[x]]
    if 5 * sum(true[x] for x in unvoted) > true.total():
        raise ValueError(
            f"no vote in {votes.sheet.name} is for {found.shown(unvoted)}, which many truths are; "
            f"the votes say {found.shown(census([votes]).counts)}; write both with the same "
            "labels, or if all of them are classes, name them with --classes"
        )


def _doubts(kept: list[str], true: Counter[str], found: Census, private: set[str]) -> list[str]:
    counts, doubts = found.counts, []
    untrue = [x for x in kept if x not in true]
    rare = [x for x in untrue if counts[x] < max(2, _RARE_SHARE * counts.total() / len(kept))]
    rare += [x for x in true if true[x] == counts[x] and x in kept]
    if rare:
        doubts.append(
            f"These labels are rare, and each was read as a class: {found.shown(rare)}. If one is "
            "a slip of typing, correct it."
        )
    if lone := [x for x in untrue if x in private and x not in (*rare, *_PERHAPS_NO_ANSWER)]:
        doubts.append(
            f"Each of these labels is used by one voter only, and was read as a class: "
            f"{found.shown(lone)}. If one is another way to write a class, write them alike."
        )
    ample = true.total() >= _AMPLE_TRUTHS * len(kept)
    if idle := [x for x in untrue if x in _PERHAPS_NO_ANSWER or (ample and x not in rare + lone)]:
        doubts.append(
            f"These labels are no item's truth, and each was read as a class: {found.shown(idle)}. "
            "If one stands for no answer, name it with --abstain."
        )
    for meaning in (0, 1):
        same = [x for x in kept if SYNONYMS.get(x) == meaning]
        if len(same) > 1 and max(map(len, same)) > 1:
            doubts.append(
                f"The labels {found.shown(same)} were read as different classes. If they mean the "
                "same, write them alike."
            )
    return doubts


def _notes_on_missing(labels: Labels, found: Census) -> list[str]:
    """Beside the user's own words, NA and None could be either a label or a missing vote."""
    words = [folded(text_of(word)) for word in labels.words]
    if len(words) == 2 and not all(map(is_own_word, words)):
        return []
    return [
        f"{found.shown([word])} was read as a label, since there is only one other."
        if word in words
        else f"{found.shown([word])} was read as a missing vote. If it is a class, pass "
        f"{classes_option([*labels.words, found.written[word]])}."
        for word in sorted((MAYBE_WORDS & set(found.counts)) - set(map(folded, labels.abstain)))
    ]
