"""Choosing a device, on a machine whose GPU fails in each of the ways that torch reports."""

import warnings
from pathlib import Path

import pytest
import torch

import mariorl
from mariorl.learn import hardware

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device"
OLD_DRIVER = "CUDA initialization: The NVIDIA driver on your system is too old (found version 1104)"
FAULTS = {
    "kernels": ("ones", RuntimeError(f"{NO_KERNELS}\nFor debugging consider"), NO_KERNELS),
    "memory": ("empty", torch.OutOfMemoryError("CUDA out of memory. Tried"), "CUDA out of memory"),
    "cuDNN": ("conv2d", RuntimeError("CUDNN_STATUS_NOT_INITIALIZED"), "CUDNN_STATUS"),
    "cuBLAS": ("matmul", RuntimeError("CUBLAS_STATUS_NOT_INITIALIZED"), "CUBLAS_STATUS"),
    "late": ("item", torch.cuda.DeferredCudaCallError(), "DeferredCudaCallError"),
}


class Card(torch.overrides.TorchFunctionMode):
    """Sends CUDA's work to the stand-in, where the function of one name raises an error."""

    def __init__(self, gpu, failing=None, error=None):
        self.gpu, self.failing, self.error = gpu, failing, error

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if asked := str(kwargs.get("device")) == "cuda":
            kwargs["device"] = self.gpu
        is_there = asked or (args and getattr(args[0], "device", None) == self.gpu)
        if is_there and function.__name__ == self.failing:
            warnings.warn("Found GPU0, which is of a capability\nthat is too old", stacklevel=1)
            raise self.error
        return function(*args, **kwargs)


@pytest.fixture(autouse=True)
def _with_cuda(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    hardware._warn_once.cache_clear()


@pytest.mark.parametrize("name", ["auto", "cuda"])
def test_a_gpu_that_works_is_taken_in_silence_and_draws_no_random_numbers(gpu, name, caplog):
    state = torch.get_rng_state()
    with Card(gpu):
        assert hardware.device(name).type == "cuda"
    assert not caplog.records
    assert torch.equal(torch.get_rng_state(), state)


def test_with_no_gpu_the_cpu_is_taken_in_silence(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert hardware.device("auto").type == "cpu"
    assert not caplog.records


@pytest.mark.parametrize("fault", FAULTS)
def test_auto_leaves_a_failing_gpu_and_says_why_in_one_line(gpu, fault, caplog, recwarn):
    *failure, reason = FAULTS[fault]
    with Card(gpu, *failure):
        assert hardware.device("auto").type == hardware.device("auto").type == "cpu"
    (record,) = caplog.records
    assert (record.levelname, "\n" in record.message, len(recwarn)) == ("WARNING", False, 0)
    assert reason in record.message


def test_a_broken_driver_is_named(monkeypatch, caplog, recwarn):
    def is_available():
        warnings.warn(f"{OLD_DRIVER}. Please update your GPU driver", stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    assert hardware.device("auto").type == "cpu"
    assert caplog.messages == [f"Training on the CPU, since the GPU does not work ({OLD_DRIVER})"]
    with pytest.raises(mariorl.InputError, match=r"too old.*driver for it"):
        hardware.device("cuda")
    assert not recwarn


def test_a_gpu_is_taken_again_once_its_memory_is_free(gpu):
    with Card(gpu, *FAULTS["memory"][:2]):
        assert hardware.device("auto").type == "cpu"
    with Card(gpu):
        assert hardware.device("auto").type == "cuda"


@pytest.mark.parametrize(("fault", "fix"), [("kernels", "install a torch"), ("memory", "free its")])
def test_asking_for_a_failing_gpu_is_a_mistake_that_leaves_no_run(gpu, cli, fault, fix):
    *failure, reason = FAULTS[fault]
    with Card(gpu, *failure):
        said = cli("train", "--run", "a", "--device", "cuda")
    (line,) = said.err.splitlines()
    assert (said.status, Path("a").exists()) == (2, False)
    assert reason in line
    assert f"use --device cpu, or {fix}" in line


def test_training_goes_on_without_a_failing_gpu(gpu, caplog):
    with Card(gpu, *FAULTS["kernels"][:2]):
        done = mariorl.train(preset="smoke", obs="tiles", steps=128, eval_episodes=1)
    assert done.step == 128
    assert sum(NO_KERNELS in message for message in caplog.messages) == 1
