"""Simulate SAR scenes, train on them, score and draw, all offline."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--out', help='a new folder for the results (default: work_dirs/demo)')
    parser.add_argument(
        '--task',
        choices=['detect', 'segment'],
        default='detect',
        help='boxes with MSA-DET (the default), or masks with MAF-ORDNet',
    )


def run(args: argparse.Namespace) -> None:
    from mmship.apis.demo import NOTICE, demo, demo_folder
    from mmship.evaluation.table import format_scores

    out = demo_folder(args.out)
    print('Simulating SAR scenes, then training from scratch on this synthetic data.', flush=True)
    print(format_scores(demo(out, args.task)))
    print(f'{NOTICE}\nScores are in {out / "metrics.json"}, pictures in {out / "pictures"}.')
