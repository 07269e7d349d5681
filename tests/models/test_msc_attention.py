import pytest
import torch
import torch.nn.functional as F

from mmship.models import MSCAttention


def equations(w, x, heads=4):
    """Equations 1 and 2, with six separate strip convolutions and a loop over the heads."""
    c = x.shape[1]
    normed = w.layer_norm('norm', x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def project(y):
        return w.linear('proj', y.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def strips(name, vertical):
        total = 0
        for i, k in enumerate((7, 11, 21)):
            shape = (k, 1) if vertical else (1, k)
            kernel = w[f'{name}.{i}.weight'].view(c, 1, *shape)
            total += F.conv2d(normed, kernel, w[f'{name}.{i}.bias'], padding='same', groups=c)
        return project(total)

    def attend(queries, values, scores, mixing, within):
        out = []
        for q, v in zip(queries.chunk(heads, 1), values.chunk(heads, 1), strict=True):
            q, k = (t / t.square().sum(within, keepdim=True).sqrt() for t in (q, v))
            out.append(torch.einsum(mixing, torch.einsum(scores, q, k).softmax(-1), v) + q)
        return torch.cat(out, 1)

    fx, fy = strips('strips_x', False), strips('strips_y', True)
    top = attend(fy, fx, 'nciw,ncjw->nij', 'nij,ncjw->nciw', (1, 3))
    bottom = attend(fx, fy, 'nchi,nchj->nij', 'nij,nchj->nchi', (1, 2))
    return project(top) + project(bottom) + x


@pytest.mark.parametrize('size', [(5, 13), (23, 4)])
def test_equations(check_equations, size):
    check_equations(lambda: MSCAttention(16, num_heads=4), equations, (2, 16, *size))


def test_heads_must_divide_the_channels():
    with pytest.raises(ValueError, match='8 heads do not divide 20'):
        MSCAttention(20)
