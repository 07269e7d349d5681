"""Read, check and split a data set in COCO, VOC, YOLO, LabelMe or ISAT form."""

import argparse
import sys
from pathlib import Path

from mmship.datasets.catalog import DATASET_NAMES
from mmship.datasets.formats import FORMAT_NAMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add('src', metavar='SRC', type=Path, help='a folder of labels and images; never changed')
    add('data', metavar='DATA', type=Path, help='the folder to write')
    add('--dataset', choices=DATASET_NAMES, help="use a published set's classes and split")
    add('--seed', type=int, default=42, help='draws the splits that SRC lacks (default: 42)')
    add('--format', choices=FORMAT_NAMES, help='which labels to read when SRC holds several kinds')
    add('--images', metavar='DIR', type=Path, help='where the images are, if not in SRC')
    add('--overwrite', action='store_true', help='replace DATA if it is a prepared data set')


def run(args: argparse.Namespace) -> None:
    """Prepare the data set and print its summary."""
    from mmship.apis.prepare import prepare
    from mmship.datasets.summary import format_summary

    summary = prepare(
        args.src,
        args.data,
        dataset=args.dataset,
        seed=args.seed,
        format=args.format,
        images=args.images,
        overwrite=args.overwrite,
    )
    preview = args.data / 'preview.jpg'
    text = f'{format_summary(summary)}\n\nWrote {args.data}. Check the labels in {preview}.'
    encoding = sys.stdout.encoding or 'utf-8'
    print(text.encode(encoding, 'backslashreplace').decode(encoding))
