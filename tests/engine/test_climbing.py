import jax
import jax.numpy as jnp
import numpy as np

from wvjax.engine.climbing import advance, begin


def test_numpy_takes_the_steps_that_optax_does():
    rng = np.random.default_rng(0)
    starts, movable = rng.random((4, 3)), np.array([True, False, True])
    ours, theirs, step = begin(starts), begin(jnp.asarray(starts)), jax.jit(advance)
    for _ in range(6):
        values, slopes = np.array([*rng.random(3), -np.inf]), rng.normal(size=(4, 3))
        ours = advance(ours, values, slopes, movable, 0.1)
        theirs = step(theirs, values, slopes, movable, 0.1)
    assert type(theirs.optimiser_state).__module__.startswith("optax")
    assert (ours.points != starts).sum() == 6
    np.testing.assert_allclose(ours.points, theirs.points, rtol=1e-12)
