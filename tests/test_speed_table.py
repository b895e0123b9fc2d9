"""The table of timings that `python -m benchmarks --write` keeps in the docs."""

import shutil

from benchmarks.__main__ import FEATURES
from benchmarks.speed import table
from benchmarks.speed.timing import Race, Timing


def test_a_ratio_short_of_its_goal_is_bold():
    race = Race("SQL", "1 star", "a script", None, None, goal=50)
    row = table.row("classify", race, Timing(0.4, 0.005), Timing(1.0, 0.2))
    assert row == "| classify | SQL | 1 star | a script | 0.40 / 1.0 s | 2.5 | 5.0 / 200 ms | **40** | 50 |"


def test_writing_replaces_only_one_features_rows(tmp_path):
    page = shutil.copy(table.PAGE, tmp_path / "speed.md")
    for rows in (["| read | old |", "| read | older |"], ["| read | new |"]):
        table.replace_rows("read", rows, list(FEATURES), page)
    before, after = table.PAGE.read_text().split("\n"), page.read_text().split("\n")
    assert [line for line in after if line.startswith("| read |")] == ["| read | new |"]
    others = [[line for line in lines if not line.startswith("| read |")] for lines in (before, after)]
    assert others[0] == others[1]
