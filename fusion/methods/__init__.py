"""Ways to fuse a kernel set, as scikit-learn estimators."""

from typing import Any

from fusion.errors import FusionError, unknown
from fusion.lazy import lazy_exports

# A method's name in a study: its module and its class, whose constructor's arguments are its study keys.
METHODS = {
    "auto": ("auto", "Auto"),
    "ridge": ("ridge", "Ridge"),
    "sum": ("sum", "Sum"),
    "weighted-sum": ("weighted_sum", "WeightedSum"),
    "expanded": ("expanded", "Expanded"),
    "sdp": ("sdp", "TransductiveSDP"),
    "qcqp": ("qcqp", "QCQP"),
    "smo": ("smo", "SMO"),
    "silp": ("silp", "SILP"),
    "simple-mkl": ("simple_mkl", "SimpleMKL"),
    "multiclass": ("multiclass", "Multiclass"),
    "group-lasso": ("group_lasso", "GroupLasso"),
    "alignment": ("alignment", "Alignment"),
    "early": ("early", "Early"),
    "late": ("late", "Late"),
    "polynomial-extension": ("polynomial_extension", "PolynomialExtension"),
    "nonstationary": ("nonstationary", "Nonstationary"),
    "localized": ("localized", "Localized"),
    "bayesian-localized": ("bayesian_localized", "BayesianLocalized"),
    "boosting": ("boosting", "Boosting"),
    "column-generation": ("column_generation", "ColumnGeneration"),
    "hyperkernel": ("hyperkernel", "Hyperkernel"),
    "swarm": ("swarm", "Swarm"),
    "multiscale": ("multiscale", "Multiscale"),
}
# The same for a numeric target, for positives only and for clustering.
REGRESSORS = {
    "auto": ("auto_kinds", "AutoRegressor"),
    "ridge": ("ridge_kinds", "RidgeRegressor"),
    "sum": ("sum", "SumRegressor"),
    "weighted-sum": ("weighted_sum", "WeightedSumRegressor"),
    "silp": ("silp", "SILPRegressor"),
    "simple-mkl": ("simple_mkl", "SimpleMKLRegressor"),
    "group-lasso": ("group_lasso", "GroupLassoRegressor"),
    "alignment": ("alignment", "AlignmentRegressor"),
    "boosting": ("boosting", "BoostingRegressor"),
    "column-generation": ("column_generation", "ColumnGenerationRegressor"),
    "hyperkernel": ("hyperkernel", "HyperkernelRegressor"),
    "multiscale": ("multiscale", "MultiscaleRegressor"),
}
ONE_CLASS = {
    "auto": ("auto_kinds", "AutoOneClass"),
    "ridge": ("ridge_kinds", "RidgeOneClass"),
    "sum": ("sum", "SumOneClass"),
    "weighted-sum": ("weighted_sum", "WeightedSumOneClass"),
    "silp": ("silp", "SILPOneClass"),
    "simple-mkl": ("simple_mkl", "SimpleMKLOneClass"),
    "hyperkernel": ("hyperkernel", "HyperkernelOneClass"),
}
CLUSTERERS = {
    "auto": ("auto_kinds", "AutoClusterer"),
    "sum": ("kernel_kmeans", "SumKMeans"),
    "weighted-sum": ("kernel_kmeans", "KernelKMeans"),
}
KINDS = {"classification": METHODS, "regression": REGRESSORS, "one-class": ONE_CLASS, "clustering": CLUSTERERS}
# These take pairs of IDs for samples.
PAIR_RANKERS = {"auto": ("pair_rankers", "AutoPairs"), "ridge": ("pair_rankers", "RidgePairs")}
_TABLES = KINDS | {"pairs": PAIR_RANKERS}

_MODULES = {title: module for table in _TABLES.values() for module, title in table.values()}
__getattr__ = lazy_exports(__name__, _MODULES | {"KernelTransformer": "transformer", "Fused": "fused"})


def _entry(name: str, kind: str) -> tuple[str, str]:
    if kind not in _TABLES:
        raise FusionError(unknown("kind of task", kind, _TABLES))
    if name in _TABLES[kind]:
        return _TABLES[kind][name]
    if any(name in table for table in _TABLES.values()):
        raise FusionError(f"method '{name}' does not suit a {kind} task. Choose from: {', '.join(_TABLES[kind])}.")
    raise FusionError(unknown("method", name, _TABLES[kind]))


def method_class(name: str, kind: str = "classification") -> Any:
    """The estimator for a study's method and a kind of task."""
    return __getattr__(_entry(name, kind)[1])


def method_module(name: str, kind: str = "classification") -> str:
    """The module of that estimator, which is not imported."""
    return f"{__name__}.{_entry(name, kind)[0]}"
