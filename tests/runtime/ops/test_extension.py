from types import SimpleNamespace

from mmship.runtime.ops import plain, vision
from mmship.runtime.ops.extension import provider


def test_a_cpu_build_leaves_the_gpu_to_the_other_kernels():
    built = SimpleNamespace(with_cuda=False)
    assert provider('nms', 'cpu', built) is built
    assert provider('nms', 'cuda', built) is vision
    assert provider('sigmoid_focal_loss_forward', 'cuda', built) is plain


def test_a_cuda_build_serves_only_the_devices_that_mmcv_has_kernels_for():
    built = SimpleNamespace(with_cuda=True)
    assert provider('ms_deform_attn_forward', 'cuda', built) is built
    assert provider('ms_deform_attn_forward', 'cpu', built) is plain
    assert provider('nms', 'mps', built) is vision
