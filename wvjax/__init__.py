"""Check, refute and prove the theory of weighted majority votes.

Importing this package turns on JAX's 64-bit mode, unless JAX_ENABLE_X64 is set.
"""

import lazy_loader

from wvjax.precision import turn_on_64_bits

turn_on_64_bits()

# The public names are listed in `__init__.pyi`. Each is imported on first use, so that a command
# pays only for what it needs, and a proof is replayed without JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
