"""A second torch device that computes on the CPU, and refuses what a GPU refuses.

It borrows the device type `lazy`, which every build of torch knows and none uses unasked. A
PrivateUse1 backend could not be removed again, and would take CUDA's place as the accelerator.
"""

from contextlib import contextmanager
from functools import partial
from unittest import mock

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("lazy", 0)
aten = torch.ops.aten


class Remote(torch.Tensor):
    """A tensor on the device. Its numbers are in `held`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        if held.dtype == torch.float64:
            raise TypeError("the device has no float64, as MPS has none")
        with torch.inference_mode(held.is_inference()):  # a view of a weight is a normal tensor
            tensor = cls._make_wrapper_subclass(
                cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype,
                device=DEVICE,
            )  # fmt: skip
        tensor.held = held
        return tensor

    def __repr__(self):
        return f"Remote({self.held})"

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, *args, **(kwargs or {}))


def _check(operator, args, kwargs):
    """Only copies, indices and scalars that are not written to may come from the CPU."""
    if operator is aten.copy_.default:
        return
    if operator.overloadpacket in (aten.index, aten.index_put_, aten._index_put_impl_):
        args = args[0], *args[2:]
    written = args[0] if operator._schema.is_mutable else None
    for each in tree_leaves((args, kwargs)):
        if isinstance(each, torch.Tensor) and each.is_cpu and (each.ndim or each is written):
            raise RuntimeError(f"{operator} expected all tensors to be on the same device")


def _run(operator, *args, **kwargs):
    _check(operator, args, kwargs)
    stays = (kwargs.get("device") or DEVICE).type == DEVICE.type
    if "device" in kwargs:
        kwargs["device"] = torch.device("cpu")
    held_args, held_kwargs = tree_map_only(Remote, lambda each: each.held, (args, kwargs))
    result = operator(*held_args, **held_kwargs)
    if operator._schema.is_mutable and isinstance(result, torch.Tensor):
        return kwargs.get("out", args[0])
    return tree_map_only(torch.Tensor, Remote, result) if stays else result


def _copy_from(source, target, non_blocking=False):
    """`torch.tensor` copies by this, out of the subclass's sight."""
    target.held.copy_(source)
    return target


def _as_cpu(function):
    return lambda device_type, *args, **kwargs: function(
        "cpu" if device_type == DEVICE.type else device_type, *args, **kwargs
    )


@contextmanager
def plugged_in():
    """The device exists inside this block. It has no autocast, so it must be given float32."""
    with (
        torch.library._scoped_library("aten", "IMPL", "Lazy") as library,
        mock.patch("torch.autocast", _as_cpu(torch.autocast)),
        mock.patch("torch.is_autocast_enabled", _as_cpu(torch.is_autocast_enabled)),
    ):
        for operator in (aten.empty.memory_format, aten.empty_strided.default, aten.arange.default):
            library.impl(operator, partial(_run, operator))
        library.impl("_copy_from", _copy_from)
        yield DEVICE
