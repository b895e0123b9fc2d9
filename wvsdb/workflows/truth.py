"""The truth list of Masci et al. 2014, section 3.1: one agreed label a star, and what each step removed."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from wvsdb.store import labels
from wvsdb.store.connection import Connection

_REMOVED_OUTCOMES = {
    None: "no source matches",
    "uncertain": "uncertain type",
    "ambiguous": "ambiguous type",
    "no_class": "type maps to no class",
    "overruled": "overruled by a person or a better label",
    "conflicting": "catalogues conflict",
    "duplicate": "duplicate, merged",
}
_PAPER_CUTS = {"var_flg": "W1 var_flg below 6", "saturated": "W1 brighter than 7"}


class TruthStar(NamedTuple):
    source_id: int
    name: str
    label_id: int
    label: str  # the most specific class code
    period_days: float | None
    origin: str
    kind: str  # "person", "catalogue" or "model"


class Step(NamedTuple):
    description: str
    n_removed: int
    n_left: int


@dataclass(frozen=True, slots=True)
class TruthList:
    stars: list[TruthStar]  # by source id
    steps: list[Step]  # the first holds every current label


def ensure_truth(conn: Connection, paper: bool = False) -> TruthList:
    """The current list; the database rebuilds a star's part whenever its labels or photometry change.

    `paper` adds the paper's cuts, W1 `var_flg` >= 6 and W1 >= 7, where those are known.
    """
    is_outermost = conn.info.transaction_status.name == "IDLE"
    with conn.transaction():
        if is_outermost:
            conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")  # so that the counts add up
        outcomes, rows = labels.count_outcomes(conn), labels.read_truth(conn)

    removed = {description: outcomes.get(outcome, 0) for outcome, description in _REMOVED_OUTCOMES.items()}
    removed["source has no exposures"] = outcomes.get("kept", 0) - len(rows)
    if paper:
        cuts = Counter(row[-1] for row in rows)
        removed |= {description: cuts[cut] for cut, description in _PAPER_CUTS.items()}
    steps = [Step("labels", 0, sum(outcomes.values()))]
    for description, n_removed in removed.items():
        steps.append(Step(description, n_removed, steps[-1].n_left - n_removed))
    return TruthList([TruthStar._make(row[:-1]) for row in rows if not (paper and row[-1])], steps)
