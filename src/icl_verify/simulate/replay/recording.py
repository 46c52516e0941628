"""Notes down what PyTorch does in one call, and keeps what a later call has to do again."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_MOST_BYTES = 3e7  # of all the results of one call, which stay in memory
_SHAPED_LIKE = ("zeros_like", "ones_like", "full_like", "empty_like", "new_zeros", "new_ones")


class Kind(NamedTuple):
    name: str
    is_view: bool = False
    is_in_place: bool = False
    is_random: bool = False
    is_unsafe: bool = False  # it brings in numbers of unknown origin, or its shapes may change


class Operation(NamedTuple):
    kind: Kind
    function: Callable[..., Any]
    arguments: Sequence[Any]
    options: dict[str, Any]
    result: Any
    is_overwritten: bool = True  # its result may be, by a later operation


_kinds: dict[int, Kind] = {}  # by id, since an operator is slow to hash


def _kind_of(function: Any) -> Kind:
    name, tags = function.overloadpacket.__name__, function.tags
    is_in_place, is_foreign = function._schema.is_mutable, name == "lift_fresh"
    changes_a_shape = torch.Tag.inplace_view in tags or (
        torch.Tag.dynamic_output_shape in tags and name != "index"
    )
    _kinds[id(function)] = Kind(
        name,
        is_view=(function.is_view and not is_foreign) or name == "_unsafe_view",
        is_in_place=is_in_place,
        is_random=torch.Tag.nondeterministic_seeded in tags,
        is_unsafe=changes_a_shape or is_foreign or (is_in_place and not name.endswith("_")),
    )
    return _kinds[id(function)]


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.operations: list[Operation] = []
        self.room, self.is_paused = _MOST_BYTES, False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or PyTorch takes seconds to import its compiler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs) if kwargs else func(*args)
        kind = _kinds.get(id(func)) or _kind_of(func)
        if not (kind.is_view or self.is_paused) and self.room > 0:
            self.operations.append(Operation(kind, func, args, kwargs or {}, result))
            self.room = 0 if kind.is_unsafe else self.room - getattr(result, "nbytes", 0)
        return result


_recorder: ContextVar[_Recorder | None] = ContextVar("recorder", default=None)


def record(
    function: Callable[..., Sequence[Tensor]], inputs: Sequence[Tensor]
) -> tuple[Sequence[Tensor], list[Operation] | None]:
    """Its results, and its operations unless they are too large or cannot be repeated."""
    token = _recorder.set(recorder := _Recorder())
    try:
        with recorder:
            outputs = function(*inputs)
    finally:
        _recorder.reset(token)
    return outputs, recorder.operations if recorder.room > 0 else None


def in_numpy(function: Callable[..., Any], *tensors: Tensor) -> Tensor:
    """Calls a function of arrays. A recording cannot see into it, so it notes the whole call."""

    def call(*given: Tensor) -> Tensor:
        found = function(*(x.detach().cpu().numpy() for x in given))
        return torch.as_tensor(found, device=given[0].device)

    if (recorder := _recorder.get()) is None:
        return call(*tensors)
    recorder.is_paused = True
    result = call(*tensors)
    recorder.is_paused = False
    recorder.operations.append(Operation(Kind("in_numpy"), call, tensors, {}, result))
    return result


def _memories(values: Any) -> Iterator[int]:
    for value in values:
        if isinstance(value, Tensor):
            yield value.untyped_storage().data_ptr()
        elif isinstance(value, list | tuple):
            yield from _memories(value)


def needed(
    operations: Sequence[Operation], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> list[Operation]:
    """Those whose results can change from call to call, and are used."""
    overwritten = set(_memories(x.result for x in operations if x.kind.is_in_place))
    moving, changing = {*overwritten, *_memories(inputs)}, []
    for operation in operations:
        kind, writes = operation.kind, set(_memories([operation.result]))
        reads = set(_memories(() if kind.name in _SHAPED_LIKE else operation.arguments))
        if kind.is_random or not (moving.isdisjoint(reads) and moving.isdisjoint(writes)):
            moving |= writes
            changing.append((operation, reads, writes))
    used, kept = set(_memories(outputs)), []
    for operation, reads, writes in reversed(changing):
        # One that writes no tensor has read a number into Python.
        if operation.kind.is_random or not writes or not used.isdisjoint(writes):
            used |= reads
            kept.append(operation._replace(is_overwritten=not overwritten.isdisjoint(writes)))
    return kept[::-1]
