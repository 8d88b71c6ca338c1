"""Every use of numba's private API. The comment above each section gives the reason for it.

The rest of the project uses numba through `@kernel` and `Struct`, or through `numba.extending`.
"""

import contextlib
import functools
import linecache
import pickle
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from llvmlite.binding import Linkage, parse_bitcode
from numba import types
from numba.core import cgutils, compiler, event, lowering
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.datamodel import default_manager
from numba.core.imputils import lower_constant, lower_getattr_generic, lower_setattr_generic
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.typing import templates
from numba.core.utils import pysignature
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array

from vacuabench.jit.compiler_settings import describe_compiler
from vacuabench.jit.constants import bind_constants, emit_marker_call
from vacuabench.jit.disk_cache import read_entry, write_entry
from vacuabench.jit.fingerprint import (
    PROCESS_LOCAL_MARKER,
    clear_plugin_fingerprints,
    get_fingerprint,
)
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.introspection import is_built_in

_INT64 = ir.IntType(64)
_WORD_BYTES = 8
# Without `_nrt`, numba counts no references. That lets `RunOver` unwind a kernel without a leak,
# and keeps atomic operations out of the loops.
_JIT_OPTIONS = frozendict(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


# --- The compiler's lock. Compile time is not search time, so a run's clock is stopped while a
# thread waits for this lock or holds it. ---

compiler_lock = global_compiler_lock


class CompilerListener(event.Listener):  # type: ignore[misc]
    """A subscription to the events of the compiler's lock.

    Args:
        on_acquire: Called when a thread requests the lock.
        on_release: Called when it releases the lock.
    """

    def __init__(self, on_acquire: Callable[[], None], on_release: Callable[[], None]) -> None:
        self._on_acquire = on_acquire
        self._on_release = on_release
        event.register("numba:compiler_lock", self)

    def on_start(self, _: Any) -> None:
        self._on_acquire()

    def on_end(self, _: Any) -> None:
        self._on_release()

    def close(self) -> None:
        event.unregister("numba:compiler_lock", self)


# --- Dispatchers. numba's own cache returns stale code after an edit to a callee or a global, so
# the dispatcher's `_cache` is replaced. ---


def create_dispatcher(kernel: Any, check_bounds: bool) -> Any:
    """Return numba's callable for a kernel. It releases the GIL, for timers and for the census."""
    with compiler_lock:
        function = kernel.function
        renamed_function = FunctionType(
            function.__code__,
            function.__globals__,
            function.__name__,
            function.__defaults__,
            function.__closure__,
        )
        # Machine code is looked up by symbol, so two versions in one process need different names.
        version = compute_digest(get_fingerprint(kernel), check_bounds)[:6]
        renamed_function.__qualname__ = f"{function.__qualname__}_{version}"
        dispatcher = numba.njit(
            renamed_function,
            nogil=True,
            forceinline=False,
            boundscheck=check_bounds and not is_built_in(kernel),
            pipeline_class=_EntryCompiler,
            **_JIT_OPTIONS,
        )
        dispatcher._cache = _DiskCache(kernel, check_bounds)
        dispatcher._compile_for_args = compiler_lock(dispatcher._compile_for_args)
        return dispatcher


class _CacheKeys(NamedTuple):
    machine_code: str | None = None
    template: str | None = None


class _DiskCache(NullCache):  # type: ignore[misc]
    """Stores machine code, and for a kernel with `Const` fields a template for other values."""

    def __init__(self, kernel: Any, check_bounds: bool) -> None:
        self.kernel = kernel
        self.check_bounds = check_bounds

    def load_overload(self, signature: Any, context: Any) -> Any:
        clear_plugin_fingerprints()  # they must describe the values that would be compiled in now
        _CurrentCompilation.check_bounds = self._needs_bounds_checks(signature)
        keys = self._compute_keys(signature, context.codegen())
        if keys.machine_code and (payload := read_entry(keys.machine_code)):
            return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        if keys.template and (payload := read_entry(keys.template)):
            result = _instantiate_template(context, signature, *pickle.loads(payload))
            write_entry(keys.machine_code, dumps(result._reduce()))
            return result
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        keys = self._compute_keys(signature, result.codegen)
        if keys.machine_code and not result.lifted and not result.library.has_dynamic_globals:
            serialised_result = result._reduce()
            write_entry(keys.machine_code, dumps(serialised_result))
            if keys.template:
                write_entry(keys.template, dumps((result.library.template, *serialised_result[1:])))

    def _needs_bounds_checks(self, signature: Any) -> bool:
        """Code that is entirely built in is never checked, which saves compiling it twice."""
        has_plugin_struct = any(
            struct_type.has_plugin_code() for struct_type in _filter_struct_types(signature)
        )
        return self.check_bounds and (has_plugin_struct or not is_built_in(self.kernel))

    def _compute_keys(self, signature: Any, codegen: Any) -> _CacheKeys:
        is_outdated = any(
            struct_type.is_outdated() for struct_type in _filter_struct_types(signature)
        )
        # The messages of bounds checks contain line numbers, which no fingerprint covers.
        if is_outdated or self._needs_bounds_checks(signature):
            return _CacheKeys()
        # The repr of a named tuple's type omits the names of its fields.
        generic_signature = [
            argument_type.generic_digest
            if isinstance(argument_type, StructType)
            else (argument_type, getattr(argument_type, "fields", None))
            for argument_type in signature
        ]
        target = (codegen.magic_tuple(), describe_compiler())
        template_key = repr((get_fingerprint(self.kernel), generic_signature, target))
        machine_code_key = repr((template_key, signature))
        if PROCESS_LOCAL_MARKER in machine_code_key:
            return _CacheKeys()
        has_constants = any(_iterate_constants(signature))
        return _CacheKeys(machine_code_key, template_key if has_constants else None)


def _instantiate_template(
    context: Any,
    argument_types: Any,
    bitcode: bytes,
    descriptor: Any,
    environment: Any,
    *result_fields: Any,
) -> Any:
    """Bind constants in a template. The arguments after `bitcode` are those from `_reduce`."""
    signature, _, _, type_annotation, reload_hooks, referenced_environments = result_fields
    module = parse_bitcode(bitcode)
    symbol_attributes = ("mangled_name", "llvm_cpython_wrapper_name")
    functions = [module.get_function(getattr(descriptor, name)) for name in symbol_attributes]
    # Machine code is looked up by symbol, so each instantiation needs its own.
    descriptor.mangled_name += compute_digest(repr(argument_types))
    descriptor.argtypes = argument_types
    for function, attribute in zip(functions, symbol_attributes, strict=True):
        function.name = getattr(descriptor, attribute)
    for reload_hook in reload_hooks:
        reload_hook()
    library = _EntryLibrary(context.codegen(), descriptor.qualname, argument_types)
    library.add_llvm_module(module)
    entry_point = context.get_executable(library, descriptor, environment)
    for referenced_environment in referenced_environments:
        library.codegen.set_env(referenced_environment.env_name, referenced_environment)
    return compiler.compile_result(
        typing_context=context.typing_context,
        target_context=context,
        entry_point=entry_point,
        type_annotation=type_annotation,
        signature=signature.replace(args=argument_types),
        objectmode=False,
        lifted=(),
        fndesc=descriptor,
        library=library,
        environment=environment,
        reload_init=reload_hooks,
    )


# --- Whole-program optimisation. numba optimises and emits machine code for each callee, and again
# inside each of its callers. Here callees stay unoptimised until they are linked into the entry
# kernel, the one that Python calls. That halves the compile time. ---


class _CurrentCompilation:
    check_bounds = False
    """The setting of the entry kernel that is being compiled, which its callees inherit."""


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.callees: dict[_CalleeLibrary, None] = {}

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _CalleeLibrary):
            library._ensure_finalized()
            self.callees |= {library: None} | library.callees
        else:
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _CalleeLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryLibrary(_Library):
    def __init__(self, codegen: Any, name: str, argument_types: Any) -> None:
        super().__init__(codegen, name)
        self.enable_object_caching()
        self.constants = list(_iterate_constants(argument_types))
        self.template = b""
        """The bitcode of the whole program, before constants are bound and it is optimised."""

    def _optimize_final_module(self) -> None:
        module = self._final_module
        exported_names = {
            function.name
            for function in module.functions
            if not function.is_declaration and function.linkage == Linkage.external
        }
        for callee in self.callees:
            module.link_in(callee._final_module, preserve=True)
        if self.constants:
            marker_names = {marker_name for marker_name, _ in self.constants}
            _internalise_functions(module, exported_names | marker_names)
            self.template = module.as_bitcode()
            bind_constants(module, self.constants)
        _internalise_functions(module, exported_names)
        pass_manager, pass_builder = self._codegen._module_pass_manager(slp_vectorize=True)
        pass_manager.run(module, pass_builder)


def _internalise_functions(module: Any, exported_names: set[str]) -> None:
    """Let the optimiser change or drop the other functions, and hide them from other kernels."""
    for function in module.functions:
        if not function.is_declaration and function.name not in exported_names:
            function.linkage = "internal"


@contextlib.contextmanager
def _add_locations_to_index_errors() -> Iterator[None]:
    """Make a failed bounds check name its source line, which numba's own message does not."""
    original_lower = lowering.Lower.lower_inst
    original_check = cgutils.do_boundscheck
    locations = []

    def lower_instruction(self: Any, instruction: Any) -> Any:
        locations.append(instruction.loc)
        try:
            return original_lower(self, instruction)
        finally:
            locations.pop()

    def emit_bounds_check(
        context: Any, builder: Any, index: Any, length: Any, *_: Any, **__: Any
    ) -> None:
        filename = locations[0].filename if locations else "?"
        line = locations[0].line if locations else 0
        source = linecache.getline(filename, line).strip()
        message = f"an index is out of bounds in a kernel, at {filename}, line {line}: {source}"
        with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, (message,))

    lowering.Lower.lower_inst = lower_instruction
    cgutils.do_boundscheck = emit_bounds_check
    try:
        yield
    finally:
        lowering.Lower.lower_inst = original_lower
        cgutils.do_boundscheck = original_check


class _EntryCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _EntryLibrary(codegen, function.__qualname__, self.state.args)
        check_bounds = _CurrentCompilation.check_bounds
        with _add_locations_to_index_errors() if check_bounds else contextlib.nullcontext():
            result = super().compile_extra(function)
        for environment in result._find_referenced_environments():  # `print` in a callee needs it
            codegen.set_env(environment.env_name, environment)
        return result


@functools.cache
def _compile_callee(
    kernel_type: KernelType, argument_types: tuple[Any, ...], check_bounds: bool
) -> Any:
    function = kernel_type.kernel.function
    options = {
        **_JIT_OPTIONS,
        "nopython": True,
        "no_cpython_wrapper": True,
        "forceinline": kernel_type.kernel.inline,
        "boundscheck": check_bounds,
    }
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), options)
    flags.no_compile = True
    target_context = cpu_target.target_context
    library = _CalleeLibrary(target_context.codegen(), function.__qualname__)
    result = compiler.compile_extra(
        cpu_target.typing_context,
        target_context,
        function,
        argument_types,
        return_type=None,
        flags=flags,
        locals={},
        library=library,
    )
    implementation_key = (kernel_type, argument_types, check_bounds)
    target_context.insert_user_function(implementation_key, result.fndesc, [library])
    return result


class KernelType(types.Callable, types.Dummy):  # type: ignore[misc]
    """The numba type of a kernel that another kernel calls."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel
        super().__init__(f"kernel {kernel.__qualname__} {get_fingerprint(kernel)}")

    @property
    def key(self) -> Any:
        return self.kernel, self.name

    def get_call_type(self, _: Any, argument_types: Any, keyword_types: Any) -> Any:
        python_signature = pysignature(self.kernel.function)
        positional_types = templates.fold_arguments(
            python_signature,
            argument_types,
            keyword_types,
            # Without `unliteral`, each constant argument would compile the callee again.
            lambda _, __, argument_type: types.unliteral(argument_type),
            lambda _, __, default: types.Omitted(default),
            lambda _, __, star_types: types.StarArgTuple(star_types),
        )
        result = _compile_callee(self, tuple(positional_types), _CurrentCompilation.check_bounds)
        return result.signature.replace(pysig=python_signature)

    def get_call_signatures(self) -> tuple[tuple[()], bool]:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return self, tuple(signature.args), _CurrentCompilation.check_bounds


class _MethodType(types.BoundFunction):  # type: ignore[misc]
    def __init__(self, kernel_type: KernelType, struct_type: Any) -> None:
        self.kernel_type = kernel_type
        template = type("Method", (templates.AbstractTemplate,), {"key": kernel_type})
        super().__init__(template, struct_type)

    def get_call_type(self, context: Any, argument_types: Any, keyword_types: Any) -> Any:
        all_types = (self.this, *argument_types)
        return self.kernel_type.get_call_type(context, all_types, keyword_types).as_method()

    def get_impl_key(self, signature: Any) -> Any:
        return self.kernel_type.get_impl_key(signature)


register_model(KernelType)(models.OpaqueModel)
register_model(_MethodType)(lambda manager, method: manager[method.this])
lower_constant(KernelType)(lambda context, *_: context.get_dummy_value())


# --- Structs: one pointer, with fields at fixed offsets. numba's own `jitclass` cannot be cached,
# and `structref` needs reference counting. ---

_struct_classes: dict[str, type] = {}
"""Types are pickled into the cache, so they refer to their class by name through this table."""


class Field(NamedTuple):
    """The type of a struct's field."""

    name: str
    numba_type: Any
    is_mutable: bool
    constant: float | None
    """The value of a `Const` field, and otherwise None."""


class StructType(types.Type):  # type: ignore[misc]
    """The numba type of a struct. Its name depends on its fields and on its methods' code."""

    def __init__(self, cls: type, fields: tuple[Field, ...], offsets: dict[str, int]) -> None:
        self.fields = {field.name: field for field in fields}
        self.offsets = offsets
        self.fingerprint = get_fingerprint(cls)
        description = repr((self.fingerprint, fields))
        prefix = PROCESS_LOCAL_MARKER if PROCESS_LOCAL_MARKER in description else ""
        super().__init__(f"{cls.__name__}_{prefix}{compute_digest(description)}")
        _struct_classes[self.name] = cls
        generic_fields = [
            (
                name,
                numba_type.generic_digest if isinstance(numba_type, StructType) else numba_type,
                is_mutable,
                constant is None,
            )
            for name, numba_type, is_mutable, constant in fields
        ]
        self.generic_digest: str = compute_digest(repr((self.fingerprint, generic_fields)))
        """Equal for all struct types that differ only in the values of their constants."""

    def get_marker_name(self, field_name: str) -> str:
        """Return the symbol of the marker function of a `Const` field."""
        return f"constant.{self.generic_digest}.{field_name}"

    def list_member_structs(self) -> list[StructType]:
        """Return the types of the fields that are structs."""
        return _filter_struct_types(field.numba_type for field in self.fields.values())

    def has_plugin_code(self) -> bool:
        """Return whether a plugin defines this struct, or one that it contains."""
        if not is_built_in(_struct_classes[self.name]):
            return True
        return any(member.has_plugin_code() for member in self.list_member_structs())

    def is_outdated(self) -> bool:
        """Return whether a value that its methods read has changed since this type was created."""
        if get_fingerprint(_struct_classes[self.name]) != self.fingerprint:
            return True
        return any(member.is_outdated() for member in self.list_member_structs())


register_model(StructType)(models.OpaqueModel)


def _filter_struct_types(numba_types: Iterable[Any]) -> list[StructType]:
    return [numba_type for numba_type in numba_types if isinstance(numba_type, StructType)]


def _iterate_constants(numba_types: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """Yield the marker name and the LLVM value of each `Const` field that the types contain."""
    for numba_type in numba_types:
        if isinstance(numba_type, types.BaseTuple):
            yield from _iterate_constants(numba_type)
        elif isinstance(numba_type, StructType):
            yield from _iterate_constants(numba_type.list_member_structs())
            for field in numba_type.fields.values():
                if field.constant is not None:
                    llvm_type = default_manager[field.numba_type].get_value_type()
                    yield numba_type.get_marker_name(field.name), llvm_type(field.constant)


@templates.infer_getattr
class _StructAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        if name in struct_type.fields:
            return struct_type.fields[name].numba_type
        cls = _struct_classes[struct_type.name]
        method = getattr(cls, f"_{name}_in_kernel", None) or getattr(cls, name, None)
        method_type = getattr(method, "_numba_type_", None)
        return (
            _MethodType(method_type, struct_type) if isinstance(method_type, KernelType) else None
        )


def _unbox_struct(_: StructType, instance: Any, unbox_context: Any) -> Any:
    """Read a struct's `_address`. The fast path of a method passes that integer directly."""
    python_api = unbox_context.pyapi
    builder = unbox_context.builder
    address = cgutils.alloca_once_value(builder, instance)
    int_class = python_api.get_c_object("PyLong_Type")
    with builder.if_then(builder.icmp_unsigned("!=", python_api.get_type(instance), int_class)):
        builder.store(python_api.object_getattr_string(instance, "_address"), address)
        python_api.decref(builder.load(address))  # the struct keeps it alive
    return NativeValue(python_api.long_as_voidptr(builder.load(address)))


def _emit_field_pointer(builder: Any, base: Any, offset: int, llvm_type: Any) -> Any:
    return builder.bitcast(builder.gep(base, [_INT64(offset)]), llvm_type.as_pointer())


def _emit_array(context: Any, builder: Any, array_type: Any, data: Any, shape: list[Any]) -> Any:
    strides = [_INT64(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(array_type)(context, builder)
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


def _emit_field_load(
    context: Any, builder: Any, struct_type: StructType, base: Any, name: str
) -> Any:
    field = struct_type.fields[name]

    def load_word(llvm_type: Any, word_index: int = 0) -> Any:
        offset = struct_type.offsets[name] + _WORD_BYTES * word_index
        value = builder.load(_emit_field_pointer(builder, base, offset, llvm_type))
        if not field.is_mutable:
            # LLVM can then hoist the load out of loops, which makes a step up to 10% faster.
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(field.numba_type, types.Array):
        data = load_word(context.get_data_type(field.numba_type.dtype).as_pointer())
        shape = [load_word(_INT64, 1 + axis) for axis in range(field.numba_type.ndim)]
        return _emit_array(context, builder, field.numba_type, data, shape)
    model = context.data_model_manager[field.numba_type]
    value = model.from_data(builder, load_word(model.get_data_type()))
    if field.constant is None:
        return value
    return emit_marker_call(builder, struct_type.get_marker_name(name), value)


def _emit_field_store(
    context: Any, builder: Any, signature: Any, arguments: Any, name: str
) -> None:
    struct_type, value_type = signature.args
    base, value = arguments
    field = struct_type.fields[name]
    if not field.is_mutable or not isinstance(field.numba_type, types.Number | types.Boolean):
        raise TypeError(f"A kernel can only assign to numbers declared as Var[...], not '{name}'")
    value = context.cast(builder, value, value_type, field.numba_type)
    value = context.data_model_manager[field.numba_type].as_data(builder, value)
    builder.store(value, _emit_field_pointer(builder, base, struct_type.offsets[name], value.type))


unbox(StructType)(_unbox_struct)
lower_getattr_generic(StructType)(_emit_field_load)
lower_setattr_generic(StructType)(_emit_field_store)


# --- Intrinsics. Without reference counting a kernel cannot allocate, so it needs scratch space on
# the stack. numba's `objmode` calls Python too, but makes a kernel uncacheable. ---


def define_stack_array(length: Any) -> Any:
    """Return the signature and the emitter of `stack_array`, or None unless `length` is literal."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    array_type = types.Array(types.int64, 1, "C")

    def emit_allocation(context: Any, builder: Any, *_: Any) -> Any:
        memory_type = ir.ArrayType(_INT64, length.literal_value)
        memory = cgutils.alloca_once(builder, memory_type, zfill=True)
        data = builder.bitcast(memory, _INT64.as_pointer())
        return _emit_array(context, builder, array_type, data, [_INT64(length.literal_value)])

    return array_type(length), emit_allocation


def emit_python_call(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    """Emit the code of `call_python`, whose `arguments` are a callable's address and an integer."""
    callback_address, argument = arguments
    python_api = context.get_python_api(builder)
    gil_state = python_api.gil_ensure()
    boxed_argument = python_api.long_from_longlong(argument)
    callback = builder.inttoptr(callback_address, python_api.pyobj)
    result = python_api.call_function_objargs(callback, [boxed_argument])
    python_api.decref(boxed_argument)
    python_api.decref(result)
    python_api.gil_release(gil_state)
    with builder.if_then(cgutils.is_null(builder, result), likely=False):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()
