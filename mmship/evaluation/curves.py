"""Loss and AP curves of a training run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def draw_curves(history: Sequence[Mapping[str, float]], scores: Sequence[str], path: Path) -> None:
    """Plot the ``loss*`` columns and the ``scores`` columns of rows that each have an ``epoch``."""
    columns = list(dict.fromkeys(name for row in history for name in row))
    panels = {
        'Training loss': [name for name in columns if name.startswith('loss')],
        'Validation score': [name for name in columns if name in scores],
    }
    panels = {title: names for title, names in panels.items() if names}
    figure = Figure(figsize=(5 * len(panels), 3.8), layout='constrained')
    for index, (title, names) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), index, title=title, xlabel='epoch')
        for name in names:
            rows = [row for row in history if name in row]
            axes.plot([r['epoch'] for r in rows], [r[name] for r in rows], '.-', label=name)
        axes.set_ylim(0, 1 if names[0] in scores else None)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=110)
