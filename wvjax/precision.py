"""Turn on JAX's 64-bit mode before any array is made, without importing JAX for that alone.

JAX rounds to float32 before a jitted function sees its input, so this cannot wait for a call.
Setting the environment variable would do, but would reach the user's child processes too.
"""

import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def turn_on_64_bits() -> None:
    if "JAX_ENABLE_X64" in os.environ:
        return
    if "jax" in sys.modules:
        _configure(sys.modules["jax"])
    else:
        sys.meta_path.insert(0, _OnImport())


def _configure(jax: ModuleType) -> None:
    jax.config.update("jax_enable_x64", True)


class _OnImport:
    """Finds JAX as Python would, and configures it as the last step of its import."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "jax":
            return None
        finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
        others = (finder for finder in finders if not isinstance(finder, _OnImport))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_configure(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == "jax":  # A loader may serve other modules too.
                _configure(module)

        loader.exec_module = execute_and_configure
        return spec
