"""The same as ``mmship test``."""

import sys

from mmship.cli import main

if __name__ == '__main__':
    raise SystemExit(main(['test', *sys.argv[1:]]))
