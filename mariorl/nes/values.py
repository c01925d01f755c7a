"""Integers whose arithmetic emits LLVM IR, so that an emitter reads like an interpreter.

A `Number` is a Python integer when it is known at translation time, and a `Value` when it is known
only at run time. A `Value` carries bounds (interval arithmetic). They drop needless masks, tell
whether an address lies in RAM, and give the longest time that a block can take.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

WORD = ir.IntType(64)
BYTE = ir.IntType(8)
LOWEST, HIGHEST = -(1 << 63), (1 << 63) - 1

type Number = int | Value


@dataclass(frozen=True, eq=False, slots=True)
class Value:
    """A 64-bit integer that lies from `low` to `high`, both included."""

    builder: Any
    word: Any
    low: int = LOWEST
    high: int = HIGHEST

    def _emit(self, operation: str, other: Number, low: int, high: int) -> Number:
        if low == high:
            return low
        if low < LOWEST or high > HIGHEST:
            low, high = LOWEST, HIGHEST
        word = getattr(self.builder, operation)(self.word, word_of(other))
        return Value(self.builder, word, low, high)

    def _merge_bits(self, operation: str, other: Number) -> Number:
        low, high = bounds(other)
        if low == high == 0:
            return self
        if min(low, self.low) < 0:
            return self._emit(operation, other, LOWEST, HIGHEST)
        return self._emit(operation, other, 0, _ones_up_to(max(high, self.high)))

    def __add__(self, other: Number) -> Number:
        low, high = bounds(other)
        if low == high == 0:
            return self
        return self._emit("add", other, self.low + low, self.high + high)

    def __sub__(self, other: Number) -> Number:
        if isinstance(other, int):
            return self + -other
        return self._emit("sub", other, self.low - other.high, self.high - other.low)

    def __rsub__(self, other: int) -> Number:
        return Value(self.builder, word_of(other), other, other) - self

    def __and__(self, other: Number) -> Number:
        if isinstance(other, int) and self.low >= 0 and not _ones_up_to(self.high) & ~other:
            return self
        highs = [high for low, high in (bounds(self), bounds(other)) if low >= 0]
        return self._emit("and_", other, 0 if highs else LOWEST, min(highs, default=HIGHEST))

    def __or__(self, other: Number) -> Number:
        return self._merge_bits("or_", other)

    def __xor__(self, other: Number) -> Number:
        return self._merge_bits("xor", other)

    def __mul__(self, factor: int) -> Number:
        """The factor is positive."""
        return self._emit("mul", factor, self.low * factor, self.high * factor)

    def __floordiv__(self, divisor: int) -> Number:
        """Neither side is negative."""
        return self._emit("udiv", divisor, 0, self.high // divisor)

    def __lshift__(self, bits: int) -> Number:
        return self._emit("shl", bits, self.low << bits, self.high << bits)

    def __rshift__(self, bits: int) -> Number:
        operation = "lshr" if self.low >= 0 else "ashr"
        return self._emit(operation, bits, self.low >> bits, self.high >> bits)

    def __bool__(self) -> bool:
        raise TypeError("a Value is known only at run time: branch on it with `choose`")

    __radd__, __rand__, __ror__, __rxor__ = __add__, __and__, __or__, __xor__


def _ones_up_to(number: int) -> int:
    return (1 << number.bit_length()) - 1


def bounds(number: Number) -> tuple[int, int]:
    """The lowest and the highest that a number can be."""
    return (number, number) if isinstance(number, int) else (number.low, number.high)


def word_of(number: Number) -> Any:
    """A number as an operand for llvmlite."""
    return WORD(int(number)) if isinstance(number, int) else number.word


def bit_of(condition: Value) -> Any:
    """The result of `below`, `equal` or `differ`, as the single bit that a branch takes."""
    return condition.word.operands[0]


def _compare(relation: str, left: Number, right: Number) -> Value:
    builder = next(side.builder for side in (left, right) if isinstance(side, Value))
    bit = builder.icmp_signed(relation, word_of(left), word_of(right))
    return Value(builder, builder.zext(bit, WORD), 0, 1)


def below(left: Number, right: Number) -> Number:
    """1 if `left` is less than `right`, and otherwise 0."""
    if bounds(left)[1] < bounds(right)[0]:
        return 1
    return 0 if bounds(left)[0] >= bounds(right)[1] else _compare("<", left, right)


def equal(left: Number, right: Number) -> Number:
    """1 if the numbers are equal, and otherwise 0."""
    if isinstance(left, int) and isinstance(right, int):
        return int(left == right)
    return _compare("==", left, right)


def differ(left: Number, right: Number) -> Number:
    """1 if the numbers differ, and otherwise 0."""
    if isinstance(left, int) and isinstance(right, int):
        return int(left != right)
    return _compare("!=", left, right)


def choose(condition: Number, then: Callable[[], Number], other: Callable[[], Number]) -> Number:
    """Run one of two pieces of code, by the result of a comparison, and give what it returns."""
    if isinstance(condition, int):
        return then() if condition else other()
    builder, arms = condition.builder, []
    with builder.if_else(bit_of(condition)) as branches:
        for branch, emit in zip(branches, (then, other), strict=True):
            with branch:
                arms.append((emit(), builder.block))
    merged = builder.phi(WORD)
    for number, block in arms:
        merged.add_incoming(word_of(number), block)
    lows, highs = zip(*(bounds(number) for number, _ in arms), strict=True)
    return Value(builder, merged, min(lows), max(highs))


def load(address: Number, kind: Any = BYTE) -> Value:
    """The `BYTE` or `WORD` at an address of the host."""
    assert isinstance(address, Value)
    builder = address.builder
    loaded = builder.load(builder.inttoptr(address.word, kind.as_pointer()))
    if kind is WORD:
        return Value(builder, loaded)
    return Value(builder, builder.zext(loaded, WORD), 0, 0xFF)


def store(address: Number, number: Number, kind: Any = BYTE) -> None:
    """Write a `BYTE` or `WORD` to an address of the host."""
    assert isinstance(address, Value)
    builder = address.builder
    pointer = builder.inttoptr(address.word, kind.as_pointer())
    builder.store(builder.trunc(word_of(number), kind), pointer)
