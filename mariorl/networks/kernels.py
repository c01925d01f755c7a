"""The tile network's arithmetic on the CPU, skipping zeros. Tests hold it equal to torch's.

About nine tenths of a tile observation are zero, and so is half of a layer after ReLU. Weights are
given transposed, with a row for each input. No sum depends on the number of threads.
"""

import numpy as np

from mariorl.nes.jit import fast_math_subroutine
from mariorl.nes.state import Array
from mariorl.nes.threads import parallel_kernel

_COLUMNS_PER_TASK = 32  # their weights' gradient fits in the fastest cache
_LAYER_NORM_EPSILON = 1e-5


@fast_math_subroutine
def _product(
    inputs: Array, scale: float, weights: Array, bias: Array, found: Array, out: Array
) -> None:
    """One row of a linear layer. `found` is room for the indices of the inputs that are not 0."""
    count = 0
    for index in range(len(inputs)):
        found[np.uint64(count)] = index
        count += inputs[index] != 0
    for unit in range(len(out)):
        out[unit] = 0
    for first in range(0, count - 3, 4):  # four at a time, to load and store `out` less often
        i, j, k, m = found[first], found[first + 1], found[first + 2], found[first + 3]
        a, b = np.float32(inputs[i]), np.float32(inputs[j])
        c, d = np.float32(inputs[k]), np.float32(inputs[m])
        for unit in range(len(out)):
            pair = a * weights[i, unit] + b * weights[j, unit]
            out[unit] += pair + c * weights[k, unit] + d * weights[m, unit]
    for last in range(count - count % 4, count):
        i = found[last]
        a = np.float32(inputs[i])
        for unit in range(len(out)):
            out[unit] += a * weights[i, unit]
    for unit in range(len(out)):
        out[unit] = out[unit] * np.float32(scale) + bias[unit]


@parallel_kernel
def linear(
    task: int, inputs: Array, scale: float, weights: Array, bias: Array, found: Array, out: Array
) -> None:
    """A linear layer over scaled inputs. `found` has a row of room for each task."""
    for row in range(task, len(inputs), len(found)):
        _product(inputs[row], scale, weights, bias, found[task], out[row])


@fast_math_subroutine
def _gradient_of_columns(inputs: Array, gradient: Array, start: int, out: Array) -> None:
    first, stop = np.uint64(start), np.uint64(min(start + _COLUMNS_PER_TASK, inputs.shape[1]))
    for column in range(first, stop):
        for unit in range(gradient.shape[1]):
            out[column, unit] = 0
    for row in range(len(inputs)):
        any_bits = 0
        for column in range(first, stop):
            any_bits |= inputs[row, column]
        if any_bits == 0:
            continue
        for column in range(first, stop):
            value = np.float32(inputs[row, column])
            if value != 0:
                for unit in range(gradient.shape[1]):
                    out[column, unit] += value * gradient[row, unit]


@parallel_kernel
def weight_gradient(task: int, inputs: Array, gradient: Array, order: Array, out: Array) -> None:
    """Set `out` to `inputs.T @ gradient`. `order` lists the first column of each task."""
    _gradient_of_columns(inputs, gradient, order[task], out)


@fast_math_subroutine
def _layer_norm_relu(units: Array, gain: Array, bias: Array) -> None:
    mean = variance = np.float32(0)
    for unit in range(len(units)):
        mean += units[unit]
    mean /= np.float32(len(units))
    for unit in range(len(units)):
        variance += (units[unit] - mean) * (units[unit] - mean)
    factor = np.float32((variance / len(units) + _LAYER_NORM_EPSILON) ** -0.5)
    for unit in range(len(units)):
        units[unit] = max((units[unit] - mean) * factor * gain[unit] + bias[unit], np.float32(0))


@fast_math_subroutine
def _heads(features: Array, weights: Array, bias: Array, out: Array) -> None:
    """A small linear layer, whose weights have a row for each output, after ReLU."""
    for head in range(len(out)):
        total = bias[head]
        for unit in range(len(features)):
            total += max(features[unit], np.float32(0)) * weights[head, unit]
        out[head] = total


@fast_math_subroutine
def _log_softmax(logits: Array, temperature: float) -> None:
    for action in range(len(logits)):
        logits[action] /= temperature
    largest, total = logits[0], 0.0
    for logit in logits:
        largest = max(largest, logit)
    for logit in logits:
        total += np.exp(logit - largest)
    for action in range(len(logits)):
        logits[action] -= largest + np.log(total)


@parallel_kernel
def tile_policies(
    task: int, tiles: Array, policies: Array, order: Array, scale: float, temperature: float,
    first: Array, first_bias: Array, gain: Array, shift: Array, second: Array, second_bias: Array,
    actor: Array, actor_bias: Array, critic: Array, critic_bias: Array, found: Array, hidden: Array,
    features: Array, log_probs: Array, values: Array,
) -> None:  # fmt: skip
    """The whole forward pass of each row, in `order`, with the weights that `policies` picks.

    `found`, `hidden` and `features` have a row of room for each task.
    """
    for turn in range(task, len(order), len(found)):
        row = order[turn]
        i = policies[row]
        _product(tiles[row], scale, first[i], first_bias[i], found[task], hidden[task])
        _layer_norm_relu(hidden[task], gain[i], shift[i])
        _product(hidden[task], 1.0, second[i], second_bias[i], found[task], features[task])
        _heads(features[task], actor[i], actor_bias[i], log_probs[row])
        _heads(features[task], critic[i], critic_bias[i], values[row])
        _log_softmax(log_probs[row], temperature)


def task_order(columns: int) -> Array:
    """The tasks of `weight_gradient`, dealt out so that no thread gets all of the busy columns."""
    firsts = np.arange(0, columns, _COLUMNS_PER_TASK)
    return firsts[np.argsort(np.arange(len(firsts)) % 4, kind="stable")]
