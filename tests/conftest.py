import gc
import os

import jax
from hypothesis import HealthCheck, settings

import wvjax  # noqa: F401  (turns on 64-bit mode before any array is made)

# Nearly all of a test's time is compilation, which these flags cut to a third. Optimised code
# rounds differently, so CI also runs the tests with WVJAX_TEST_OPTIMIZED=1.
if not os.environ.get("WVJAX_TEST_OPTIMIZED"):
    flags = [os.environ.get("XLA_FLAGS", ""), "--xla_backend_optimization_level=0"]
    if jax.__version_info__ < (0, 11):
        flags.append("--xla_cpu_use_fusion_emitters=false")
        flags.append("--xla_cpu_parallel_codegen_split_count=1")
    os.environ["XLA_FLAGS"] = " ".join(flags).strip()

# The quantities must work for users who forbid silent broadcasting.
jax.config.update("jax_numpy_rank_promotion", "raise")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Tracing makes many small objects, and each full collection would walk all of JAX again.
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
