"""Score trained weights."""

import argparse

from mmship.cli._shared import add_run_arguments, run_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or a name from `mmship models`')
    parser.add_argument('weights', help='a weights file, a checkpoint or a shipped name')
    add_run_arguments(parser)
    parser.add_argument('--split', choices=['test', 'val'], default='test', help='(default: test)')


def run(args: argparse.Namespace) -> None:
    from mmengine.dist import is_main_process

    from mmship.apis.test import test
    from mmship.evaluation.table import format_scores

    metrics = test(args.config, args.weights, split=args.split, **run_options(args))
    if is_main_process():
        print(format_scores(metrics))
