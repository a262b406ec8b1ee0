"""A grey-box audit of differentially private code, after Cebere et al., "Privacy in Theory, Bugs in Practice".

    from privreg import audit

    @audit.primitive(value="total", sensitivity="bound", norm="l1", noise=audit.Laplace("scale"))
    def laplace(total, bound, scale): ...

    audit.run(program, data, epsilon=1.0).check()

Importing this package loads neither torch nor dp-accounting.
"""

from privreg.audit.auditor import run
from privreg.audit.limits import flag_large_epsilon, require_small_delta
from privreg.audit.marks import Gaussian, Laplace, equal, poisson_sampler, primitive
from privreg.audit.neighbouring import Neighbour, neighbours
from privreg.audit.report import AuditError, Finding, Report

__all__ = [
    "AuditError",
    "Finding",
    "Gaussian",
    "Laplace",
    "Neighbour",
    "Report",
    "equal",
    "flag_large_epsilon",
    "neighbours",
    "poisson_sampler",
    "primitive",
    "require_small_delta",
    "run",
]
