import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from mmengine.registry import DefaultScope

from mmship.apis.config import load_config
from mmship.deploy.export import to_onnx
from mmship.deploy.folding import fold
from mmship.deploy.graph import NotExportable, describe, head_outputs
from mmship.models import RFAConv
from mmship.registry import MODELS
from mmship.runtime.weights import Card

CARD = Card({}, ['ship'], 128)
ATTENTION = 'maf-ordnet_ord-attention_600e_occlusion-shipseg'


def scrambled(model):
    """With no gate at zero, and norms whose statistics keep every layer's signal alive."""
    torch.manual_seed(0)
    for parameter in model.parameters():
        if parameter.ndim < 2 or not parameter.any():
            parameter.data += torch.randn_like(parameter) * (0.2 if parameter.ndim < 2 else 0.05)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    return model


def build(name):
    with DefaultScope.overwrite_default_scope('mmdet'):
        return MODELS.build(load_config(name).model)


@pytest.mark.parametrize(
    'name', ['msa-det', 'maf-ordnet', ATTENTION, 'yolov8n', 'yolov9t', 'yolov10n', 'yolo12n']
)
@torch.no_grad()
def test_onnx_runtime_gives_pytorchs_outputs_on_another_shape(name):
    model = scrambled(build(name))
    head_outputs(model, torch.rand(2, 3, 128, 160))
    content, _ = to_onnx(model.eval(), describe(model, CARD))
    onnx.checker.check_model(onnx.load_from_string(content))
    assert {node.domain for node in onnx.load_from_string(content).graph.node} == {''}

    image = torch.randint(0, 256, (3, 96, 192), dtype=torch.uint8)
    expected = head_outputs(model, model.data_preprocessor(dict(inputs=[image]))['inputs'])
    session = onnxruntime.InferenceSession(content)
    outputs = session.run(None, dict(image=image.permute(1, 2, 0)[None].numpy()))
    for ours, reference in zip(outputs, expected, strict=True):
        assert reference.std(1).mean() > 0.01 * reference.abs().mean()
        np.testing.assert_allclose(ours, reference, atol=2e-3 * reference.abs().max().item())


@torch.no_grad()
def test_a_folded_rfa_conv_survives_huge_logits():
    layer = scrambled(RFAConv(5, 7)).eval()
    x = 1e4 * torch.randn(1, 5, 6, 9)
    torch.testing.assert_close(fold(layer)(x), layer.published(x), rtol=1e-3, atol=1)


@pytest.mark.parametrize(('name', 'cause'), [('msa-det-topk', 'top-k'), ('fcos', 'only MSA-DET')])
def test_what_cannot_be_exported_is_named(name, cause):
    with pytest.raises(NotExportable, match=cause):
        describe(build(name), CARD)


def test_a_trace_that_computes_something_else_is_refused():
    model = build('yolo11n').eval()
    model.bbox_head.cls_towers[0].register_forward_hook(
        lambda _, __, out: out + torch.jit.is_tracing() * 1.0
    )
    with pytest.raises(NotExportable, match='differs from PyTorch'):
        to_onnx(model, describe(model, CARD))


def test_an_operator_that_onnx_lacks_is_named_and_nothing_is_printed(capfd):
    model = build('yolo11n').eval()
    model.bbox_head.cls_towers[0].register_forward_hook(lambda _, __, out: out.digamma())
    with pytest.raises(NotExportable, match='digamma'):
        to_onnx(model, describe(model, CARD))
    assert capfd.readouterr() == ('', '')
