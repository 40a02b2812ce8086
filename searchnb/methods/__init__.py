"""The methods, by name."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from searchnb.errors import InputError
from searchnb.methods.base import Method
from searchnb.methods.complement import Complement
from searchnb.methods.multinomial import Multinomial
from searchnb.methods.pso.method import Pso
from searchnb.methods.search import Search
from searchnb.methods.tfwcnb import Tfwcnb
from searchnb.methods.weighted.method import Weighted

METHODS: dict[str, type[Method]] = {
    "weighted": Weighted,
    "search": Search,
    "multinomial": Multinomial,
    "complement": Complement,
    "tfwcnb": Tfwcnb,
    "pso": Pso,
}


def choose(default: Method, name: str | None, options: Mapping[str, Any]) -> Method:
    """A method with some options changed. The default method starts from its stored options."""
    if name is not None and name not in METHODS:
        raise InputError(f"no method {name!r}; choose from {', '.join(METHODS)}")
    if default.multi_label and name not in (None, default.name):
        raise InputError(
            f"the {name} method gives a text one class; a multi-label collection needs weighted"
        )
    method = default if name is None or name == default.name else METHODS[name]()
    allowed = [field.name for field in fields(method)]
    for option in options:
        if option not in allowed:
            has = f"its options are {', '.join(allowed)}" if allowed else "it has none"
            raise InputError(f"the {method.name} method has no option {option!r}; {has}")
    return replace(method, **options)


def from_spec(spec: Mapping[str, Any], multi_label: bool = False) -> Method:
    default: Method = Weighted()
    if multi_label:
        from searchnb.methods.multilabel.method import (
            MultiLabel,  # other collections need none of it
        )

        default = MultiLabel()
    return choose(default, spec.get("name"), {k: v for k, v in spec.items() if k != "name"})
