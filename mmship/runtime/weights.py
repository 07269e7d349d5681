"""Weights files: safetensors that carry what is needed to rebuild their model.

The metadata holds ``mmship_format``, the format's version, and ``card``, a :class:`Card` as JSON.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from mmship.errors import UserError
from mmship.registry import MODELS
from mmship.runtime.files import replacing
from mmship.runtime.model_config import check_safe
from mmship.runtime.zoo import find_weights

FORMAT_VERSION = 1
BEST = 'best.safetensors'


@dataclass
class Card:
    """What a weights file says of its model."""

    model: dict[str, Any]  # the config's `model`
    classes: list[str] = field(default_factory=list)
    img_size: int | None = None  # the longer side of an input image
    training: dict[str, Any] = field(default_factory=dict)  # config name, seed, epoch, scores


def save_weights(path: Path, state: Mapping[str, Tensor], card: Card, half: bool = False) -> None:
    """Replace ``path`` in one step. With ``half``, what fits is stored as fp16."""

    def stored(tensor: Tensor) -> Tensor:
        # Vectors are few, and hold the tiny gates and variances that fp16 would lose.
        dtype = torch.float16 if half and tensor.ndim > 1 and tensor.is_floating_point() else None
        return tensor.detach().to('cpu', dtype, copy=True, memory_format=torch.contiguous_format)

    described = json.dumps(asdict(card))
    metadata = dict(mmship_format=str(FORMAT_VERSION), card=described)
    with replacing(path) as partial:
        partial.write_bytes(save({name: stored(t) for name, t in state.items()}, metadata))


def read_weights(model: str | Path) -> tuple[dict[str, Tensor], Card]:
    """Read a weights file, or the shipped weights of that name."""
    path = find_weights(model)
    try:
        with safe_open(path, 'pt') as file:
            metadata = file.metadata() or {}
            if int(metadata['mmship_format']) > FORMAT_VERSION:
                raise UserError(f'{path} was written by a newer mmship; upgrade to read it')
            card = Card(**json.loads(metadata['card']))
            return {name: file.get_tensor(name) for name in file.keys()}, card  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(f'{path} is damaged, or is not an mmship weights file ({error})') from None


def load_state(model: nn.Module, state: Mapping[str, Tensor], source: str | Path) -> None:
    """Load every tensor of ``model`` from ``state``, or say in one line why they do not fit."""
    own = model.state_dict()
    odd = sorted(own.keys() ^ state.keys()) or [k for k in own if own[k].shape != state[k].shape]
    if odd:
        raise UserError(
            f'{source} does not fit this model: {len(odd)} tensors differ, the first is {odd[0]}'
        )
    model.load_state_dict(state)


def load_model(model: str | Path) -> tuple[nn.Module, Card]:
    """Rebuild a model, in fp32 and evaluation mode, from a weights file or a shipped name."""
    state, card = read_weights(model)
    check_safe(card.model, model)
    with DefaultScope.overwrite_default_scope('mmdet'):
        network = MODELS.build(ConfigDict(card.model))
    load_state(network, state, model)
    return network.eval(), card
