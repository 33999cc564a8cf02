"""An estimator's keys: the fields of its class, whose annotations say which values they take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform, get_args, get_origin

import numpy as np

from fusion.errors import FusionError, unknown

Estimator = TypeVar("Estimator")


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
def keyed(cls: type[Estimator]) -> type[Estimator]:
    """Write the constructor that scikit-learn expects, which only stores, from the class's fields and its bases'.

    Where two bases have the same key, the first one's default holds.
    """
    return dataclass(cls, eq=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number:
    """A rule. ``least`` and ``most`` are allowed, and ``above`` and ``below`` are not."""

    least: float | None = None
    above: float | None = None
    most: float | None = None
    below: float | None = None
    whole: bool = False

    def __call__(self, name: str, value: Any) -> None:
        wanted = "a whole number" if self.whole else "a number"
        fits = isinstance(value, Integral if self.whole else Real) and not isinstance(value, bool)
        if self.least is not None:
            wanted, fits = f"{wanted} of at least {self.least}", fits and value >= self.least
        if self.above is not None:
            wanted, fits = f"{wanted} above {self.above}", fits and value > self.above
        if fits and self.most is not None:
            wanted, fits = f"at most {self.most}", value <= self.most
        elif fits:
            wanted, fits = f"below {self.below}" if self.below else "finite", value < (self.below or np.inf)
        if not fits:
            raise FusionError(f"{name} must be {wanted}, not {value!r}.")


Positive = Annotated[float, Number(above=0)]
NotNegative = Annotated[float, Number(least=0)]
Share = Annotated[float, Number(above=0, most=1)]
Count = Annotated[int, Number(above=0, whole=True)]
Several = Annotated[int, Number(least=2, whole=True)]
Norm = Annotated[float, Number(least=1, most=np.inf)]
Seed = Annotated[int, Number(least=0, below=2**32, whole=True)] | None
ClassWeight = Literal["balanced"] | None
# A list, or a mapping by kernel or source.
Weights = Sequence[float] | Mapping[str, float]


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise FusionError(unknown(name, str(value), choices))


def check_key(name: str, value: Any, annotation: Any) -> None:
    """Refuse a value that a rule, a ``Literal``, ``bool``, ``int`` or ``float`` excludes, each with or without None."""
    parts = get_args(annotation)
    if get_origin(annotation) is Annotated:
        parts[1](name, value)
    elif get_origin(annotation) is Literal:
        check_choice(name, value, parts)
    elif parts[1:] == (type(None),) and value is not None:
        check_key(name, value, parts[0])
    elif annotation is bool and not isinstance(value, bool | np.bool_):
        raise FusionError(f"{name} must be true or false, not {value!r}.")
    elif annotation in (int, float):
        Number(whole=annotation is int)(name, value)
