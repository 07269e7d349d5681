"""A data set's preview sheet, and the plots of its ships' sizes and shapes."""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from PIL import Image, ImageDraw

from mmship.datasets.findings import printable
from mmship.datasets.records import SPLITS, Record, ShipSet

_TILE, _CAPTION, _COLUMNS = 320, 18, 5
_ROWS = {'train': 2, 'val': 1, 'test': 1}
_COLOURS = ('#ff4d4d', '#33d6ff', '#5cff5c', '#ffd633', '#ff66ff', '#ff9933', '#9d8cff')


def _tile(record: Record, name_classes: bool) -> Image.Image:
    scale = _TILE / max(record.width, record.height)
    size = max(1, round(record.width * scale)), max(1, round(record.height * scale))
    pixels = cv2.resize(record.pixels(), size, interpolation=cv2.INTER_AREA)
    tile = Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
    pen = ImageDraw.Draw(tile)
    for index, instance in enumerate(record.instances):
        colour = _COLOURS[index % len(_COLOURS)]
        if instance.segmentation is not None:
            mask = instance.mask(record.height, record.width).T.view(np.uint8)
            small = cv2.resize(mask, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT).T
            tile.paste(colour, mask=Image.fromarray(small * 110))
        x, y, width, height = (value * scale for value in instance.bbox)
        pen.rectangle((x, y, x + width, y + height), outline=colour)
        if name_classes:
            pen.text((x + 2, y), printable(instance.category)[:40], stroke_width=1, stroke_fill=0)
    return tile


def save_preview(path: Path, ships: ShipSet) -> None:
    """Save a sheet of evenly spaced images from each split, with their labels drawn."""
    rows = []
    for split in SPLITS:
        records = ships.split(split)
        count = min(len(records), _ROWS[split] * _COLUMNS)
        shown = [records[index * len(records) // count] for index in range(count)]
        rows += [shown[start : start + _COLUMNS] for start in range(0, count, _COLUMNS)]
    across, down = _TILE + 4, _TILE + _CAPTION + 4
    sheet = Image.new('RGB', (_COLUMNS * across, max(1, len(rows)) * down), (32, 32, 32))
    for row, records in enumerate(rows):
        for column, record in enumerate(records):
            x, y = column * across + 2, row * down
            caption = printable(f'{record.split}: {record.name}')[:48]
            ImageDraw.Draw(sheet).text((x, y + 4), caption)
            sheet.paste(_tile(record, len(ships.classes) > 1), (x, y + _CAPTION))
    sheet.save(path, quality=90)


def box_statistics(records: list[Record]) -> np.ndarray:
    """Return ``(ships, 2)`` floats: the root of each box's area, and its width over height."""
    sides = [i.bbox[2:] for record in records for i in record.instances if not i.iscrowd]
    width, height = np.array(sides, float).reshape(-1, 2).T
    return np.stack([np.sqrt(width * height), width / height], axis=1)


def save_size_plots(path: Path, ships: ShipSet) -> None:
    """Save the distributions of size and aspect ratio, apart and jointly (MSA-DET's figure 5)."""
    by_split = {split: box_statistics(ships.split(split)) for split in SPLITS}
    span = np.concatenate([*by_split.values(), [[16, 0.5], [128, 2]]])
    bins = np.geomspace(span.min(0) / 1.01, span.max(0) * 1.01, 36)
    labels = 'Size: root of the box area (pixels)', 'Aspect ratio: box width / height'
    figure = Figure(figsize=(13, 4), layout='constrained')
    sizes, aspects, joint = figure.subplots(1, 3)
    for column, axes in enumerate((sizes, aspects)):
        columns = [values[:, column] for values in by_split.values()]
        axes.hist(columns, bins[:, column].tolist(), stacked=True, label=SPLITS)
        axes.set(xlabel=labels[column], ylabel='Ships')
    for values in by_split.values():
        joint.plot(*values.T, '.', markersize=3, alpha=0.4)
    joint.set(xlabel=labels[0], ylabel=labels[1])
    joint.set_yscale('log', base=2)
    joint.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f'{value:g}'))
    for axes in sizes, aspects, joint:
        axes.set_xscale('log', base=2)
        axes.xaxis.set_major_formatter(joint.yaxis.get_major_formatter())
    for axes in sizes, joint:
        axes.axvline(32, color='grey', linestyle=':')
        axes.axvline(96, color='grey', linestyle=':')
    sizes.set_title('Dotted: small | medium | large', fontsize='medium')
    sizes.legend()
    figure.savefig(path, dpi=110)
