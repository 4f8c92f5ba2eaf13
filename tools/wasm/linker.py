"""Turns functions that Numba has compiled into one WebAssembly module, with LLVM alone."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, cast

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.base import BaseContext

from mexitrain_env.compiler.jit import Compiled

from .interface import EntryPoint, Parameter, Pointer, Room, Shaped

_PAGE = 65536
OWN_BYTES = 16 * _PAGE  # the constants, and above them the stack; the rest is the host's

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_LINKERS_OWN = b"__linear_memory", b"__stack_pointer", b"__indirect_function_table"
_IMPORT, _MEMORY, _GLOBAL, _EXPORT = 2, 5, 6, 7
_SECTION_ORDER = 1, 3, 4, 5, 6, 7, 8, 9, 12, 10, 11  # with no custom section and no imports


def compile_module(entry_points: Mapping[str, EntryPoint]) -> bytes:
    """A module that exports each function under its name, and its `memory`. It imports nothing.

    Every parameter and result is an i32, except that an `np.uint64` is an i64.
    """
    if vars(numba.config)["OPT"] != 0:
        raise RuntimeError("set NUMBA_OPT=0, or the code is laid out for this machine's pointers")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("wasm32-unknown-unknown").create_target_machine(
        features="+simd128,+bulk-memory,+nontrapping-fptoint", opt=3, codemodel="default"
    )
    module = llvm.parse_assembly("")
    for name, (function, *parameters) in entry_points.items():
        for part in _export(name, cast(Compiled, function).func, parameters):
            module.link_in(part, preserve=True)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in entry_points:
            value.linkage = "internal"
    # Unoptimised code is marked to stay so.
    text = re.sub(r"\b(noinline|optnone) ", "", str(module))
    module = llvm.parse_assembly(text.replace("@sqrt(", "@llvm.sqrt.f64("))  # there is no libm
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    if missing := [f.name for f in module.functions if f.is_declaration and "llvm." not in f.name]:
        raise RuntimeError(f"WebAssembly has no {', '.join(missing)}")
    return _stand_alone(machine.emit_object(module))


def _export(name: str, function: Any, parameters: list[Parameter]) -> Iterator[llvm.ModuleRef]:
    """A function of plain numbers that calls `function`; then the code of `function`."""
    kinds = tuple(map(_numba_type, parameters))
    function.compile(kinds)
    compiled, context = function.overloads[kinds], function.targetctx
    numbers = [number for parameter in parameters for number in _numbers_for(parameter)]
    module = context.create_module(name)
    export = ir.Function(module, ir.FunctionType(_I32, numbers), name)
    set.add(export.attributes, f'"wasm-export-name"="{name}"')  # llvmlite knows no such attribute
    builder = ir.IRBuilder(export.append_basic_block())
    given = iter(export.args)
    arguments = [_argument(context, builder, parameter, given) for parameter in parameters]
    returns = compiled.signature.return_type
    callee = context.declare_function(module, compiled.fndesc)
    _, result = context.call_conv.call_function(builder, callee, returns, kinds, arguments)
    builder.ret(
        _I32(0) if returns == types.none else context.cast(builder, result, returns, types.int32)
    )
    yield llvm.parse_assembly(str(module))
    yield compiled.library._get_module_for_linking()


def _numba_type(parameter: Parameter) -> types.Type:
    if isinstance(parameter, Shaped):
        return numba.typeof(np.empty((1,) * parameter.axes, parameter.dtype))
    if isinstance(parameter, Pointer | Room):
        return numba.typeof(np.empty(1, parameter.dtype))
    return numba.typeof(parameter(0))


def _numbers_for(parameter: Parameter) -> list[ir.IntType]:
    if isinstance(parameter, Room):
        return []
    if isinstance(parameter, Shaped):
        return [_I32] * (1 + parameter.axes)
    if isinstance(parameter, Pointer) and parameter.length is None:
        return [_I32, _I32]
    return [_I64 if parameter is np.uint64 else _I32]


def _argument(
    context: BaseContext, builder: ir.IRBuilder, parameter: Parameter, given: Iterator[ir.Value]
) -> ir.Value:
    if isinstance(parameter, type):
        number = next(given)
        return (
            builder.trunc(number, ir.IntType(1))
            if parameter is bool
            else builder.sext(number, _I64)
        )
    kind = cast(types.Array, _numba_type(parameter))
    array = context.make_array(kind)(context, builder)
    item = context.get_data_type(kind.dtype)
    if isinstance(parameter, Room):
        data = builder.alloca(item, parameter.length)
        data.align = 16
    else:
        data = builder.inttoptr(next(given), item.as_pointer())
    if isinstance(parameter, Shaped) or parameter.length is None:
        shape = [builder.zext(next(given), _I64) for _ in range(kind.ndim)]
    else:
        shape = [_I64(parameter.length)]
    size = _I64(np.dtype(parameter.dtype).itemsize)
    strides = [size]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(length, strides[0]))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return builder.load(array._getpointer())


def _stand_alone(relocatable: bytes) -> bytes:
    """Do a linker's work: give the module the memory and the stack pointer that it imports."""
    sections = dict(_sections(relocatable))
    imports = re.findall(rb"\x03env.(\w+)", sections.pop(_IMPORT), re.DOTALL)
    if any(name not in _LINKERS_OWN for name in imports):
        raise RuntimeError(f"the module needs more than its memory: {imports}")
    mutable_i32, i32_const, end = b"\x7f\x01", b"\x41", b"\x0b"
    sections[_MEMORY] = b"\x01\x00" + _number(OWN_BYTES // _PAGE)
    sections[_GLOBAL] = b"\x01" + mutable_i32 + i32_const + _number(OWN_BYTES) + end
    count, exports = _read_number(sections[_EXPORT], 0)
    sections[_EXPORT] = _number(count + 1) + b"\x06memory\x02\x00" + sections[_EXPORT][exports:]
    order = [kind for kind in _SECTION_ORDER if kind in sections]
    return relocatable[:8] + b"".join(
        bytes([kind]) + _number(len(sections[kind])) + sections[kind] for kind in order
    )


def _sections(module: bytes) -> Iterator[tuple[int, bytes]]:
    at = 8
    while at < len(module):
        size, start = _read_number(module, at + 1)
        yield module[at], module[start : start + size]
        at = start + size


def _read_number(data: bytes, at: int) -> tuple[int, int]:
    """The LEB128 number that begins here, and where it ends."""
    end = next(index for index in range(at, len(data)) if data[index] < 128) + 1
    return sum((byte & 127) << 7 * place for place, byte in enumerate(data[at:end])), end


def _number(value: int) -> bytes:
    """In LEB128 of five bytes, which reads the same signed or unsigned."""
    return bytes(value >> 7 * place & 127 | (place < 4) << 7 for place in range(5))
