"""Flags for `torch.utils.cpp_extension`."""

import os
import shlex

from . import _command


def _flags(**flags: object) -> list[str]:
    return shlex.split(_command.output("flags", [], flags))


def extension_flags(
    *plugin_arguments: str, cuda: bool = False, api: bool = False, setuptools: bool = False
) -> dict[str, object]:
    """The keywords with which `load` and `load_inline` compile an extension with the plugin.

    A plugin argument is one such as "shapes". `cuda` adds nvcc's flags, `api` links the runtime
    for an extension that calls it, and `setuptools` gives the keywords of `CppExtension` and
    `CUDAExtension` instead.

    PyTorch takes its compiler from the variable CXX alone, so this sets it to a Clang if it is
    unset. It raises ValueError if CXX names a compiler that has no plugin.
    """
    arguments = [f"-fplugin-arg-autoprof-{argument}" for argument in plugin_arguments]
    host = _flags() + arguments
    os.environ["CXX"] = _command.output("flags", [], {"compiler": True}).strip()
    device = _flags(nvcc=True) if cuda else []
    for argument in arguments if cuda else ():
        # nvcc splits such a value at commas.
        device += ["-Xcompiler", f'"{argument}"']
    link = _flags(libs=True) if api else []
    if setuptools:
        return {"extra_compile_args": {"cxx": host, "nvcc": device}, "extra_link_args": link}
    # `load` writes these into a command of Ninja's as they are.
    lists = {"extra_cflags": host, "extra_cuda_cflags": device, "extra_ldflags": link}
    return {key: [shlex.quote(flag) for flag in flags] for key, flags in lists.items() if flags}
