"""The same as ``mmship train``."""

import sys

from mmship.cli import main

if __name__ == '__main__':
    raise SystemExit(main(['train', *sys.argv[1:]]))
