"""MMEngine checkpoints that hold plain data alone, so that loading one runs no code."""

import pickle
from pathlib import Path
from typing import Any

import torch

from mmship.errors import UserError
from mmship.runtime.files import replacing

FORMAT_VERSION = 1
LAST = 'last.pth'


def write_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    """Replace ``path`` in one step."""
    with replacing(path) as partial:
        torch.save({**checkpoint, 'mmship_format': FORMAT_VERSION}, partial)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load a checkpoint to the CPU. A bare state dict comes back under ``state_dict``."""
    try:
        checkpoint = torch.load(path, map_location='cpu', weights_only=True)
    except FileNotFoundError:
        raise UserError(f'{path} does not exist') from None
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError):
        checkpoint = None
    if not isinstance(checkpoint, dict):
        raise UserError(
            f'{path} is damaged, or holds Python objects besides tensors and plain data; '
            'those are not loaded, since they could run code'
        )
    if checkpoint.get('mmship_format', 0) > FORMAT_VERSION:
        raise UserError(f'{path} was written by a newer mmship; upgrade to read it')
    if 'state_dict' not in checkpoint:
        return dict(state_dict=checkpoint, meta={})
    # MMEngine would execute the text under this key when it resumes.
    checkpoint.setdefault('meta', {}).pop('config', None)
    return checkpoint
