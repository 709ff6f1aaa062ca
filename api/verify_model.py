"""The part of `verify` that has a model: opens it, has the query stated and runs the prover."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..core.effort import Effort
from ..core.errors import LimitError, ModelError, OptionError, errors_in
from ..core.figures import counted
from ..files.output import plan_outputs
from ..files.reading import Reading
from ..files.rule_files import as_rules, name_of
from ..files.text import read_text
from ..logic.rules import Rules
from ..logic.vnnlib import parse_vnnlib
from ..models.options import ModelOptions
from ..proofs.claims.setting import Setting
from ..proofs.claims.sides import Subject
from ..proofs.claims.vnnlib import OutputProperty
from ..proofs.domain import Domain
from ..proofs.nearness import Near
from ..proofs.query import Query
from ..proofs.verdict import ModelVerdict
from .declaring import Options, settings
from .inputs.domains import open_on_domain, open_on_property
from .inputs.models import name_of_model
from .inquiry import Inquiry, answer
from .verify_rules import load_rules


def decide(
    sides: Sequence[Any], options: Options, state: Callable[[Setting], Query]
) -> ModelVerdict:
    """Open the sides on their domain, and answer the query that `state` makes of them."""
    effort, assume = _started(options), options["assume"]
    loaded = load_rules(sides, options) if len(sides) > 1 else [None]
    like = next((each.value for each in loaded if each and isinstance(each.value, Rules)), None)
    sources = [side for side, each in zip(sides, loaded, strict=True) if not each]
    # Without a threshold, `positive` only gives a claim about one model its direction.
    is_direction = len(sides) == 1 and options["threshold"] is None and options["scores"] != "value"
    read_as = settings(ModelOptions, options, **({"positive": None} if is_direction else {}))
    try:
        with effort.heeded():
            reading = settings(Reading, options)
            opened = settings(open_on_domain, options, sources, read_as, reading, like=like)
    except LimitError as limit:
        if not effort.must_stop():
            raise
        reason = f"{limit.cause} while the model was first run on the rows"
        return ModelVerdict(status="unknown", claim="the claim holds", reason=reason)
    places = ["the model"] if len(sources) == 1 else ["the first model", "the second model"]
    models = map(Subject, map(name_of, sources, places), opened.models)
    setting = Setting(
        sides=[each or next(models) for each in loaded],
        features=opened.features,
        other_columns=opened.other_columns,
        where=opened.where,
        assumed="" if assume is None else f", if {name_of(assume, 'the assumption')} holds",
        read_assumption=lambda features: as_rules(assume, options["encoding"], features=features),
        near=Near.of(options["near"], Domain(opened.features)),
        options=options,
    )
    query = state(setting)
    inquiry = Inquiry(setting, state, query.domain, opened.table(query.domain), sources, effort)
    verdict = inquiry.verdict(query)
    role = "given policy" if options["tighten"] else "policy"
    texts = {role: sides[0] if options["implies"] else None, "assumption": assume}
    notes = [
        f"The {role} is: {' '.join(text.split())}"
        for role, text in texts.items()
        if isinstance(text, str) and not name_of(text, "")
    ]
    notes += query.domain.limits_in_words() if verdict or verdict.proved_rows else []
    return verdict if query.evident else replace(verdict, notes=(*notes, *verdict.notes))


def decide_property(sides: Sequence[Any], options: Options) -> ModelVerdict:
    """Check that no input of one or two models meets all asserts of a VNN-LIB file."""
    effort, (*given, path) = _started(options), [*sides, *filter(None, [options["vnnlib"]])]
    with errors_in(str(path)):
        stated = parse_vnnlib(read_text(path, options["encoding"]))
        if (wanted := stated.networks[-1].model + 1) != len(given):
            how = "give both models, and then this file as --vnnlib" if wanted == 2 else "give one"
            raise OptionError(f"it is about {counted(wanted, 'model')}, so {how}")
    sources = [given[network.model] for network in stated.networks]
    models = [
        open_on_property(source, stated, network, settings(ModelOptions, options))
        for source, network in zip(sources, stated.networks, strict=True)
    ]
    places = ["the model"] if len(given) == 1 else ["the first model", "the second model"]
    names = " and ".join(map(name_of, given, places))
    query = OutputProperty(
        models, f"no input of {names} meets all that {name_of(path, '')} asserts", stated
    )
    with errors_in(name_of_model(given[0]) if len(given) == 1 else None, ModelError):
        return answer(query, None, None, sources, options, effort)[0]


def _started(options: Options) -> Effort:
    effort = settings(Effort, options)
    if options["certificate"] is not None:
        plan_outputs([options["certificate"]])
    effort.report(0, "reading")
    return effort
