"""Writes a model as ONNX or OpenVINO, and checks the result against PyTorch."""

import io
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import torch
from torch import nn

from mmship.deploy.graph import Graph, NotExportable, head_outputs
from mmship.deploy.openvino_network import CORE, OpenVINONetwork, ov
from mmship.deploy.processing import pad
from mmship.deploy.quiet import import_quietly
from mmship.deploy.spec import INPUT, METADATA_KEY, OUTPUTS, Spec
from mmship.runtime.files import replacing

OPSET = 17
# Odd multiples of 32, so that whatever must pad on some image pads in the trace.
TRACED_SHAPE = (224, 352, 3)
CHECKED_SHAPE = (281, 150, 3)
# Of the largest difference, as a share of the output's largest value.
TOLERANCE = 2e-3


def _trace(model: nn.Module, spec: Spec) -> bytes:
    graph, image, file = Graph(model), torch.zeros(1, *TRACED_SHAPE).byte(), io.BytesIO()
    names = OUTPUTS if hasattr(model.bbox_head, 'proto') else OUTPUTS[:2]
    axes = {name: {1: 'cells'} for name in names} | {INPUT: {1: 'height', 2: 'width'}}
    if 'prototypes' in axes:
        axes['prototypes'] = {1: 'rows', 2: 'columns'}
    # This exporter takes two seconds where its successor takes most of a minute. On a failure it
    # prints the whole graph, whatever `verbose` says.
    silenced = mock.patch('torch._C._jit_set_onnx_log_enabled', lambda *_: None)
    with warnings.catch_warnings(action='ignore'), silenced, torch.no_grad():
        try:
            torch.onnx.export(
                graph,
                (image,),
                file,
                dynamo=False,
                opset_version=OPSET,
                input_names=[INPUT],
                output_names=list(names),
                dynamic_axes=axes,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error).partition('\n')[0]
            raise NotExportable(f'this model cannot be traced: {cause}') from None
    exported = onnx.load_from_string(file.getvalue())
    if foreign := {node.op_type for node in exported.graph.node if node.domain}:
        raise NotExportable(f'this model needs operators that ONNX lacks: {sorted(foreign)}')
    onnx.helper.set_model_props(exported, {METADATA_KEY: spec.to_json()})
    return exported.SerializeToString()


@torch.no_grad()
def _difference(model: nn.Module, spec: Spec, exported: Any) -> float:
    """On an image of another shape than the traced one, which each side pads for itself."""
    image = np.random.default_rng(0).integers(0, 256, CHECKED_SHAPE, np.uint8)
    batch = model.data_preprocessor(dict(inputs=[torch.from_numpy(image).permute(2, 0, 1)]))
    expected = [output[0].numpy() for output in head_outputs(model, batch['inputs'])]
    network = OpenVINONetwork(exported, torch.get_num_threads(), INFERENCE_PRECISION_HINT='f32')
    try:
        pairs = zip(network(pad(image, spec.pad_value)), expected, strict=True)
        return float(np.max([np.abs(a - b).max() / max(np.abs(b).max(), 1) for a, b in pairs]))
    except (RuntimeError, ValueError):
        raise NotExportable('this model does not trace to one that takes any image size') from None


def to_onnx(model: nn.Module, spec: Spec) -> tuple[bytes, float]:
    """Return the ONNX file of a model on the CPU, and its relative difference from PyTorch."""
    content = _trace(model, spec)
    difference = _difference(model, spec, from_onnx(content))
    if not difference <= TOLERANCE:
        raise NotExportable(f'the exported model differs from PyTorch by {difference:.2g}')
    return content, difference


def from_onnx(content: bytes) -> Any:
    """The OpenVINO model of an ONNX file."""
    return CORE.read_model(content)


def quantise(exported: Any, images: Sequence[np.ndarray]) -> Any:
    """An OpenVINO model whose dense convolutions run in int8, calibrated on padded images.

    Attention, depthwise and last layers stay as they are: int8 gains little there and costs AP.
    """
    nncf = import_quietly('nncf')
    nncf.set_log_level('ERROR')
    last = [
        op.get_friendly_name()
        for op in exported.get_ops()
        if op.get_type_name() == 'Convolution' and not _activated(op)
    ]
    types = ['MatMul', 'GroupConvolution', 'Multiply', 'Add', 'Subtract', 'Divide', 'ReduceMean']
    return nncf.quantize(
        exported,
        nncf.Dataset([image[None] for image in images]),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(images),
        ignored_scope=nncf.Scope(names=last, types=types, validate=False),
    )


def _activated(conv: Any, depth: int = 2) -> bool:
    """Whether a convolution, after its bias, feeds an activation."""
    readers = [port.get_node() for port in conv.output(0).get_target_inputs()]
    return any(
        node.get_type_name() in ('Sigmoid', 'Swish', 'Relu')
        or (depth > 1 and _activated(node, depth - 1))
        for node in readers
    )


def save_openvino(exported: Any, path: Path) -> None:
    """Write ``path``, an .xml file, and its weights beside it as .bin."""
    weights = path.with_suffix('.bin')
    with tempfile.TemporaryDirectory(dir=path.parent, prefix='.partial-') as folder:
        ov.save_model(exported, Path(folder, path.name), compress_to_fp16=False)
        for file in (weights, path):
            Path(folder, file.name).replace(file)


def save_onnx(content: bytes, path: Path) -> None:
    """Write ``path`` in one step."""
    with replacing(path) as partial:
        partial.write_bytes(content)
