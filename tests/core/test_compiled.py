"""Checks that inner kernels are linked into their callers, and that compiling is reported."""

import numpy as np
from numba import njit
from numba.core.compiler import Compiler

from rulescope.core.compiled import compiling, inner_kernel
from rulescope.core.effort import Effort
from rulescope.core.linking import INNER_PIPELINE, KERNEL_PIPELINE


def nested_kernel():
    """Return an uncompiled kernel that reaches one inner kernel along two paths."""

    @inner_kernel
    def power_sum(values, power):
        total = 0
        for value in values:
            total += value**power
        return total

    @inner_kernel
    def spread(values):
        return len(values) * power_sum(values, 2) - power_sum(values, 1) ** 2

    @inner_kernel
    def mean(values):
        return power_sum(values, 1) / len(values)

    return njit(pipeline_class=KERNEL_PIPELINE)(
        lambda values: (mean(values), spread(values) / len(values) ** 2)
    )


def test_the_installed_numba_has_the_methods_that_linking_overrides():
    assert INNER_PIPELINE is not Compiler


def test_compiling_is_reported_only_while_it_happens():
    values, mean_and_variance, states = np.arange(8), nested_kernel(), []
    effort = Effort(progress=lambda done, state: states.append(state))
    with compiling("the moments", effort):
        assert mean_and_variance(values) == (values.mean(), values.var())
    assert states[0] == "compiling the moments (first run only), 0 functions done"
    assert len(set(states)) > 1

    states.clear()
    with compiling("the moments", effort):
        mean_and_variance(values)
    assert states == []
