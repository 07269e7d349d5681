"""Store a run's best weights as fp16, to ship: publish_weights.py SOURCE TARGET."""

import sys
from pathlib import Path

from mmship.runtime.weights import read_weights, save_weights

if __name__ == '__main__':
    source, target = sys.argv[1:]
    save_weights(Path(target), *read_weights(source), half=True)
