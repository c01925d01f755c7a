"""The stand-in is only worth what it refuses."""

import numpy as np
import pytest
import torch
from torch import nn

from tests.devices import stand_in

MISTAKES = {
    "adding": lambda there, here: there + here,
    "adding to": lambda there, here: here.add_(there),
    "adding to a scalar": lambda there, here: here.sum().add_(there.sum()),
    "joining": lambda there, here: torch.cat((there, here)),
    "a layer": lambda there, here: nn.Linear(2, 2)(there),
    "an input": lambda there, here: nn.Linear(2, 2).to(there.device)(here),
    "gathering": lambda there, here: there.gather(0, here.long()),
    "indexing": lambda there, here: here[there.long()],
    "lists": lambda there, here: torch._foreach_add_([there], [here]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_it_does_not_mix_with_the_cpu(gpu, mistake):
    with pytest.raises(RuntimeError, match="same device"):
        MISTAKES[mistake](torch.ones(2, 2, device=gpu), torch.ones(2, 2))


@pytest.mark.parametrize("convert", [torch.Tensor.numpy, np.asarray])
def test_it_gives_no_arrays(gpu, convert):
    with pytest.raises(RuntimeError, match="numpy"):
        convert(torch.ones(2, device=gpu))


def test_like_mps_it_has_no_float64_and_no_foreach_clipping(gpu):
    with pytest.raises(TypeError, match="float64"):
        torch.as_tensor(np.ones(2), device=gpu)
    with pytest.raises(RuntimeError, match="foreach"):
        nn.utils.get_total_norm([torch.ones(2, device=gpu)], foreach=True)


def test_it_takes_scalars_and_indices_from_the_cpu_and_copies_both_ways(gpu):
    here = torch.tensor([1.0, 2.0])
    there = here.to(gpu).mul_(torch.tensor(3.0))[torch.tensor([1, 0])]
    assert (there.device, there.is_cpu, here.tolist()) == (gpu, False, [1, 2])
    assert there.cpu().numpy().tolist() == here.copy_(there).tolist() == [6, 3]


def test_it_gives_the_cpu_s_gradients(gpu):
    gradients = []
    for device in ("cpu", gpu):
        torch.manual_seed(0)
        network = nn.Sequential(nn.Conv2d(1, 2, 2), nn.ReLU(), nn.Linear(3, 1)).to(device)
        network(torch.randn(5, 1, 4, 4).to(device)).square().sum().backward()
        gradients.append(network[0].weight.grad)
    assert gradients[1].device == gpu
    torch.testing.assert_close(gradients[1].cpu(), gradients[0])


def test_it_leaves_torch_as_it_was():
    before = torch.autocast, torch.accelerator.current_accelerator()
    with stand_in.plugged_in() as device:
        torch.ones(2, device=device)
    assert (torch.autocast, torch.accelerator.current_accelerator()) == before
    with pytest.raises(NotImplementedError):
        torch.ones(2, device=device)
