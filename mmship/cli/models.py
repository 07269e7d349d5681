"""List the configs and the shipped weights."""

import argparse

from mmship.runtime.zoo import CONFIGS, shipped_configs, shipped_weights


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(args: argparse.Namespace) -> None:
    configs, weights = shipped_configs(), shipped_weights()
    width = max(map(len, configs))
    print(f'Configs, in {CONFIGS}:')
    for name, path in configs.items():
        print(f'  {name:{width}}  {path.relative_to(CONFIGS)}')
    print('Weights:')
    for name, path in weights.items():
        size, card = path.stat().st_size / 1e6, path.with_suffix('.md')
        print(f'  {name:{width}}  {size:.1f} MB, described in {card}')
