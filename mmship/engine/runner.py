"""MMEngine's Runner, made to work on a current PyTorch and on CPUs."""

import logging
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from mmengine.device import get_device
from mmengine.dist import master_only
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, is_model_wrapper
from mmengine.runner import Runner
from mmengine.runner.checkpoint import load_state_dict
from mmengine.visualization import Visualizer
from torch import Tensor, nn
from torch.utils.data import DataLoader

from mmship import __version__
from mmship.datasets.collate import compact_collate
from mmship.errors import UserError
from mmship.registry import RUNNERS
from mmship.runtime.checkpoints import read_checkpoint, write_checkpoint
from mmship.runtime.host import keep_freed_memory, loader_workers
from mmship.runtime.model_config import portable
from mmship.runtime.weights import Card, read_weights


@RUNNERS.register_module()
class ShipRunner(Runner):
    """Adds channels-last layout, CPU ranks, safe checkpoints and a quiet console.

    A loader whose config has no ``num_workers`` gets a number that suits the machine.

    Attributes:
        settings: What the user set on top of the config, which a checkpoint keeps for a resume.
        backbone_state: Tensors that replace the backbone's random ones before training.
    """

    settings: dict[str, Any] | None = None
    backbone_state: dict[str, Tensor] | None = None

    @property
    def network(self) -> nn.Module:
        """The model without its distributed wrapper."""
        return self.model.module if is_model_wrapper(self.model) else self.model

    def card(self) -> Card:
        """Describe the model as it is now, for a weights file or a checkpoint."""
        classes = getattr(self.train_dataloader.dataset, 'metainfo', {}).get('classes', ())
        config = Path(self.cfg.filename or '').stem
        training = dict(config=config, mmship=__version__, seed=self.seed, epoch=self.epoch)
        if (self.settings or {}).get('pretrained'):
            training['pretrained'] = True
        return Card(portable(self.cfg.model), list(classes), self.cfg.get('img_size'), training)

    def setup_env(self, env_cfg: dict) -> None:
        keep_freed_memory()
        on_cpu = get_device() == 'cpu'
        if on_cpu:
            env_cfg = {**env_cfg, 'dist_cfg': {**env_cfg.get('dist_cfg', {}), 'backend': 'gloo'}}
        # MMEngine's launchers select a CUDA device even where there is none.
        with mock.patch('torch.cuda.set_device') if on_cpu else nullcontext():
            super().setup_env(env_cfg)

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        """The log file gets everything, the console warnings alone."""
        logger = super().build_logger(*args, name=self.log_dir, **kwargs)
        for handler in logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.setLevel(max(handler.level, logging.WARNING))
        return logger

    def build_visualizer(self, visualizer: Any = None) -> Visualizer:
        """Under a shared name, a process' later runs would write into its first run's folder."""
        if isinstance(visualizer, dict):
            visualizer = {**visualizer, 'name': self.log_dir}
        return super().build_visualizer(visualizer)

    def dump_config(self) -> None:
        """A test in a run's folder must not replace the config that the run saved."""
        if self._train_loop is not None:
            super().dump_config()

    def resume_from(self, checkpoint: Path) -> None:
        """Make :meth:`train` continue a checkpoint, without that entering the saved config."""
        self._load_from, self._resume = str(checkpoint), True

    def resume(self, filename: str, **options: Any) -> None:
        super().resume(filename, resume_param_scheduler=bool(self.param_schedulers), **options)

    def build_model(self, model: nn.Module | dict) -> nn.Module:
        try:
            return super().build_model(model)
        except KeyError as error:
            cause, unknown, _ = str(error.args[0]).partition(' registry. ')
            if not unknown:
                raise
            raise UserError(f"{cause} registry; mmship's own parts start with 'mmship.'") from None

    def _init_model_weights(self) -> None:
        super()._init_model_weights()
        if self.backbone_state:
            self.network.backbone.load_state_dict(self.backbone_state, strict=False)
            self.backbone_state = None

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if self.cfg.get('channels_last', True):
            nn.Module.to(model, memory_format=torch.channels_last)
        if self.distributed and get_device() == 'cpu':
            unused = self.cfg.get('find_unused_parameters', False)
            return MMDistributedDataParallel(module=model, find_unused_parameters=unused)
        return super().wrap_model(model_wrapper_cfg, model)

    @staticmethod
    def build_dataloader(dataloader: DataLoader | dict, *args: Any, **kwargs: Any) -> DataLoader:
        if isinstance(dataloader, dict):
            workers = dataloader.get('num_workers', loader_workers())
            defaults = dict(
                persistent_workers=workers > 0,
                pin_memory=torch.cuda.is_available(),
                collate_fn=compact_collate,
            )
            dataloader = {**defaults, **dataloader, 'num_workers': workers}
        return Runner.build_dataloader(dataloader, *args, **kwargs)

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, **options: Any) -> None:
        """Write what a resume needs, as plain data. Of the options, ``meta`` is read."""
        meta = dict(
            epoch=self.epoch,
            iter=self.iter,
            seed=self.seed,
            dataset_meta=getattr(self.train_dataloader.dataset, 'metainfo', None),
            settings=self.settings,
            card=asdict(self.card()),
        )
        checkpoint = dict(
            meta=meta | (options.get('meta') or {}),
            state_dict=self.network.state_dict(),
            optimizer=self.optim_wrapper.state_dict(),
            message_hub=dict(log_scalars={}, runtime_info={}, resumed_keys={}),
        )
        if self.param_schedulers:
            checkpoint['param_schedulers'] = [s.state_dict() for s in self.param_schedulers]
        self.call_hook('before_save_checkpoint', checkpoint=checkpoint)
        write_checkpoint(checkpoint, Path(out_dir, filename))

    def load_checkpoint(self, filename: str, *_: Any, **options: Any) -> dict[str, Any]:
        """Load a ``.pth`` checkpoint, a weights file or shipped weights.

        Tensors that do not fit, such as those of other classes, are skipped with a warning.
        """
        if Path(filename).suffix in ('.pth', '.pt'):
            checkpoint = read_checkpoint(Path(filename))
        else:
            checkpoint = dict(state_dict=read_weights(filename)[0], meta={})
        self.call_hook('after_load_checkpoint', checkpoint=checkpoint)
        strict = options.get('strict', self._resume)
        load_state_dict(self.network, checkpoint['state_dict'], strict, self.logger)
        self._has_loaded = True
        return checkpoint

    def train(self) -> nn.Module:
        """Train, then call ``close()`` on the hooks that have it, after an error too."""
        try:
            return super().train()
        finally:
            for hook in self.hooks:
                if hasattr(hook, 'close'):
                    hook.close()
