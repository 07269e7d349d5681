import copy

import pytest
import torch
import torch.nn.functional as F


class Weights(dict):
    """A block's parameters and buffers by name, with the layers written out plainly."""

    training = False

    def bn(self, name, x):
        running = self[f'{name}.running_mean'], self[f'{name}.running_var']
        mean, var = running
        if self.training:
            mean, var = x.mean((0, 2, 3)), x.var((0, 2, 3), correction=0)
            for old, new in zip(running, (mean, x.var((0, 2, 3))), strict=True):
                old.copy_(0.97 * old + 0.03 * new.detach())
            self[f'{name}.num_batches_tracked'] += 1
        x = (x - mean[:, None, None]) / (var[:, None, None] + 0.001).sqrt()
        return x * self[f'{name}.weight'][:, None, None] + self[f'{name}.bias'][:, None, None]

    def conv(self, name, x, dilation=1, stride=1):
        weight, bias = self[f'{name}.weight'], self.get(f'{name}.bias')
        padding, groups = dilation * (weight.shape[2] // 2), x.shape[1] // weight.shape[1]
        return F.conv2d(x, weight, bias, stride, padding, dilation, groups)

    def cba(self, name, x, dilation=1, act=lambda x: x * x.sigmoid(), stride=1):
        return act(self.bn(f'{name}.bn', self.conv(f'{name}.conv', x, dilation, stride)))

    def linear(self, name, x):
        return x @ self[f'{name}.weight'].T + self.get(f'{name}.bias', 0)

    def layer_norm(self, name, x):
        x = (x - x.mean(-1, keepdim=True)) / (x.var(-1, correction=0, keepdim=True) + 1e-5).sqrt()
        return x * self[f'{name}.weight'] + self[f'{name}.bias']


@torch.no_grad()
def _randomise(block):
    """Move gates, norms and zero-initialised layers away from values that hide a mistake."""
    for name, value in block.state_dict().items():
        if name.endswith('running_var'):
            value.uniform_(0.5, 1.5)
        elif value.is_floating_point() and (value.ndim <= 1 or not value.any()):
            fan_in = value[0].numel() if value.ndim else 1
            value.add_(0.3 * torch.randn_like(value) / fan_in**0.5)


def _check_equations(build, equations, shapes, training, half, tolerance=None):
    torch.manual_seed(0)
    block = build().train(training)
    _randomise(block)
    weights = Weights(copy.deepcopy(block).double().state_dict(keep_vars=True))
    weights.training = training
    inputs = [(torch.randn(shape) + 0.5).bfloat16().double().requires_grad_() for shape in shapes]
    expected = equations(weights, *inputs)
    upstream = torch.randn_like(expected)
    expected.backward(upstream)

    layout = torch.channels_last if half else torch.contiguous_format
    block.to(torch.float32 if half else torch.float64, memory_format=layout)
    dtype = torch.bfloat16 if half else torch.float64
    ours = [x.detach().to(dtype, memory_format=layout).requires_grad_() for x in inputs]
    with torch.autocast('cpu', torch.bfloat16, enabled=half):
        out = block(*ours)
    out.backward(upstream.to(dtype))
    assert out.dtype == dtype
    assert not half or out.is_contiguous(memory_format=layout)

    def close(name, value, reference, limit):
        assert value.shape == reference.shape, name
        error = (value - reference).double().norm() / reference.double().norm()
        assert error < limit, name

    # In bf16 a few values cross a ReLU, which changes gradients far more than results.
    limit, grad_limit = (0.03, tolerance or 0.15) if half else (1e-9, 1e-9)
    close('result', out, expected, limit)
    for name, buffer in block.named_buffers():
        if buffer.is_floating_point():
            close(name, buffer, weights[name], limit / 10)
        else:
            assert buffer == weights[name], name
    for x, reference in zip(ours, inputs, strict=True):
        close('input', x.grad, reference.grad, grad_limit)
    for name, parameter in block.named_parameters():
        # A scalar's gradient is a long sum that nearly cancels.
        if weights[name].grad.norm() < 1e-9:  # A bias that a batch norm then removes.
            assert half or parameter.grad.norm() < 1e-9, name
        elif not half or parameter.numel() > 3:
            close(name, parameter.grad, weights[name].grad, grad_limit)


@pytest.fixture(params=['train-fp64', 'eval-fp64', 'train-bf16', 'eval-bf16'])
def check_equations(request):
    """``check(build, equations, *input_shapes)`` compares a block with fp64 equations.

    ``equations(weights, *inputs)`` is given the block's :class:`Weights`. Results, gradients and
    running statistics must agree, in fp64 and under bf16 autocast with channels last.
    """
    training, half = 'train' in request.param, 'bf16' in request.param
    return lambda build, equations, *shapes, **options: _check_equations(
        build, equations, shapes, training, half, **options
    )
