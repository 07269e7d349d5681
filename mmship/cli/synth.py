"""Add simulated occlusion and weather images to a data set of photos."""

import argparse
from pathlib import Path

from mmship.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add('data', metavar='DATA', type=Path, help='a prepared folder, or a source that prepare reads')
    add('out', metavar='OUT', type=Path, help='the prepared folder to write')
    add('--occlusion', metavar='N', type=int, help='occlusion images to add (default: 2 a photo)')
    add('--weather', metavar='N', type=int, help='weather images to add (default: a fifth of OUT)')
    add('--seed', metavar='S', type=int, default=42, help='draws the new images (default: 42)')
    add(
        '--gan',
        metavar='KIND=WEIGHTS',
        action='append',
        default=[],
        help='make fog, rain or snow with a trained GAN; give it once for each kind',
    )
    add('--overwrite', action='store_true', help='replace OUT if it is a prepared data set')


def run(args: argparse.Namespace) -> None:
    """Write the extended data set and print its summary."""
    from mmship.apis.synth import synth
    from mmship.datasets.summary import format_summary

    gans = {}
    for option in args.gan:
        kind, _, weights = option.partition('=')
        if not weights or kind in gans:
            raise UserError(f'--gan takes KIND=WEIGHTS, once for each kind, not {option!r}')
        gans[kind] = Path(weights).expanduser()
    summary = synth(
        args.data,
        args.out,
        occlusion=args.occlusion,
        weather=args.weather,
        seed=args.seed,
        gans=gans,
        overwrite=args.overwrite,
    )
    print(format_summary(summary))
    print(f'\nWrote {args.out}. Look at {args.out / "preview.jpg"}.')
