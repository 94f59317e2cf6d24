"""Runs a function of any sort inside a scope, and keeps its sort."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
AnyFunction = Callable[..., Any]
MakeScope = Callable[[], AbstractContextManager[object]]


def name_of(function: AnyFunction) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    return name.rpartition("<locals>.")[2]


def decorate(
    function: Function,
    make_scope: MakeScope,
    *,
    spans_yields: bool = False,
) -> Function:
    """A generator gets a scope for each item, or with `spans_yields` one for all."""
    if isinstance(function, staticmethod | classmethod):
        inner = decorate(function.__func__, make_scope, spans_yields=spans_yields)
        return type(function)(inner)
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"autoprof decorates functions, not {function!r}; use it in a `with`")

    whole, each = (make_scope, nullcontext) if spans_yields else (nullcontext, make_scope)
    if inspect.isgeneratorfunction(function):
        wrapper = _around_generator(function, whole, each)
    elif inspect.isasyncgenfunction(function):
        wrapper = _around_async_generator(function, whole, each)
    elif inspect.iscoroutinefunction(function):
        wrapper = _around_coroutine(function, make_scope)
    else:
        wrapper = _around_call(function, make_scope)
    # torch.compile caches by code object, and would take each new function for a recompile.
    wrapper.__code__ = wrapper.__code__.replace()
    return cast(Function, functools.wraps(function)(wrapper))


def _awaitable(make_scope: MakeScope) -> AbstractAsyncContextManager[object]:
    return cast(AbstractAsyncContextManager[object], make_scope())


def _around_call(function: AnyFunction, make_scope: MakeScope) -> AnyFunction:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with make_scope():
            return function(*args, **kwargs)

    return wrapper


def _around_coroutine(function: AnyFunction, make_scope: MakeScope) -> AnyFunction:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        async with _awaitable(make_scope):
            return await function(*args, **kwargs)

    return wrapper


def _around_generator(function: AnyFunction, whole: MakeScope, each: MakeScope) -> AnyFunction:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with whole():
            generator = function(*args, **kwargs)
            resume, value = generator.send, None
            while True:
                with each():
                    try:
                        # In a list, so that this frame does not keep a large item alive.
                        items = [resume(value)]
                    except StopIteration as end:
                        return end.value
                try:
                    resume, value = generator.send, (yield items.pop())
                except GeneratorExit:
                    generator.close()
                    raise
                except BaseException as error:
                    resume, value = generator.throw, error

    return wrapper


def _around_async_generator(
    function: AnyFunction, whole: MakeScope, each: MakeScope
) -> AnyFunction:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        async with _awaitable(whole):
            generator = function(*args, **kwargs)
            resume, value = generator.asend, None
            while True:
                async with _awaitable(each):
                    try:
                        items = [await resume(value)]
                    except StopAsyncIteration:
                        return
                try:
                    resume, value = generator.asend, (yield items.pop())
                except GeneratorExit:
                    await generator.aclose()
                    raise
                except BaseException as error:
                    resume, value = generator.athrow, error

    return wrapper
