"""The Markdown table of timings, and its place in the docs."""

from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
HEADER = """\
| Feature | Interface | Input | Beside | Cold | Times faster | Warm | Times faster | Goal |
|---|---|---|---|--:|--:|--:|--:|--:|"""


def row(feature, race, ours, theirs):
    """A ratio under its goal is bold. A cold call's goal is at most 2, since imports are most of it."""
    cold = _cells(ours.cold_s, theirs.cold_s, min(race.goal, 2))
    warm = _cells(ours.warm_s, theirs.warm_s, race.goal)
    return f"| {' | '.join((feature, race.interface, race.input, race.beside, *cold, *warm, f'{race.goal:.2g}'))} |"


def replace_rows(feature, rows, order, page=PAGE):
    before, _, rest = page.read_text().partition(HEADER + "\n")
    body, _, after = f"\n{rest}".partition("\n\n")
    kept = [line for line in body.splitlines() if line and _feature(line) in set(order) - {feature}]
    lines = sorted([*kept, *rows], key=lambda line: order.index(_feature(line)))
    page.write_text("\n".join([before + HEADER, *lines, "", after]))


def _feature(line):
    return line.split("|")[1].strip()


def _cells(ours_s, theirs_s, goal):
    if ours_s is None or theirs_s is None:
        return "", ""
    unit, scale = ("s", 1) if ours_s >= 0.1 else ("ms", 1000)
    ratio = _rounded(theirs_s / ours_s)
    times = f"{_rounded(scale * ours_s)} / {_rounded(scale * theirs_s)} {unit}"
    return times, ratio if theirs_s / ours_s >= goal else f"**{ratio}**"


def _rounded(number):
    return f"{number:,.0f}" if number >= 9.95 else f"{number:.1f}" if number >= 0.995 else f"{number:#.2g}"
