import pytest
import torch

from mariorl.learn import optimizer


def newton_schulz(matrix):
    """The iteration as it is usually written, on the matrix itself and in float64."""
    x = matrix.double() / matrix.norm() / optimizer._HEADROOM**0.5
    for a, b, c in optimizer._NEWTON_SCHULZ:
        gram = x @ x.T
        x = a * x + (b * gram + c * gram @ gram) @ x
    return x.float()


@pytest.mark.parametrize("shape", [(64, 16), (16, 64)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    torch.manual_seed(0)
    u, _, v = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = optimizer.orthogonalised(u * torch.logspace(0, -1.3, 16) @ v)
    values = u.T @ result @ v.T
    assert torch.allclose(values, values.diag().diag(), atol=1e-3)
    assert 0.5 < values.diag().min() < values.diag().max() < 1.5


@pytest.mark.parametrize("transposed", [False, True])
def test_steps_are_muon_s_for_hidden_layers_and_torch_s_adam_s_for_the_rest(transposed):
    torch.manual_seed(0)
    start = torch.randn(12, 40), torch.randn(12)
    ours, plain = ([w.clone().requires_grad_() for w in start] for _ in range(2))
    if transposed:
        ours[0].data = ours[0].data.T.contiguous().T
    muon = optimizer.Optimizer([{"params": ours, "lr": 0.1}], ours[:1], weight_decay=0.05)
    adam, momentum = torch.optim.Adam(plain[1:], 0.1, eps=1e-5), 0
    for inputs in torch.randn(5, 32, 40):
        (inputs @ ours[0].T + ours[1]).square().mean().backward()
        muon.step(max_grad_norm=0.5)
        (inputs @ plain[0].T + plain[1]).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(plain, 0.5)
        adam.step()
        momentum = 0.9 * momentum + plain[0].grad
        update = newton_schulz(plain[0].grad + 0.9 * momentum) * 0.2 * 40**0.5
        plain[0].data = plain[0].data * (1 - 0.1 * 0.05) - 0.1 * update
        plain[0].grad = plain[1].grad = None
    for mine, wanted, first in zip(ours, plain, start, strict=True):
        assert (mine - wanted).norm() < (wanted - first).norm() / 1000
