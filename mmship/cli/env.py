"""Show the versions, the devices and the ops in use."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command takes no arguments."""


def run(args: argparse.Namespace) -> None:
    from mmship.apis.env import collect_env

    for title, rows in collect_env().items():
        print(title)
        for name, value in rows.items():
            print(f'  {name:<34}{value}')
