"""Compile mmcv's own CPU and CUDA kernels, to be used in place of torchvision's."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--cuda',
        action=argparse.BooleanOptionalAction,
        help='also build the CUDA kernels (default: if there is a GPU and nvcc)',
    )


def run(args: argparse.Namespace) -> None:
    from mmship.apis.env import build_ops

    print(f'Built {build_ops(args.cuda)}')
