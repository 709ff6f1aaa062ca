"""Saves the certificate of a `verify` or a `why`, with the models' files that it is about."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from ..checker.boosters import Booster
from ..checker.check import check_document, proofs_for
from ..checker.document import MOST_BYTES, Damaged, Rejected, parse
from ..checker.model import load_model
from ..core.effort import Effort
from ..core.errors import LimitError
from ..core.figures import counted
from ..files.output import destination_of, write
from ..files.paths import FilePath
from ..files.proof_files import beside, without_certificate, write_packed
from ..models.curves import LINE, RELU, SIGMOID
from ..models.graph import Step, UnreadableModel
from ..models.model import Model
from ..proofs.certificates.model_forms import ModelForm, forms_of
from ..proofs.certificates.recorder import Recorder
from ..proofs.domain import Domain
from ..proofs.prover import Prover
from ..proofs.reasons.claim import claim_of
from ..proofs.reasons.result import Reasons, RowReason
from ..proofs.verdict import ModelVerdict
from .inputs.models import name_of_model

_MODEL_ENDINGS = ".model.onnx", ".model2.onnx"


def save_certificate(
    verdict: ModelVerdict,
    recorder: Recorder,
    path: FilePath,
    sources: Sequence[Any],
    effort: Effort,
) -> ModelVerdict:
    """Write what was proved, and return the verdict with the names of the files.

    `sources` are the models as the user gave them. Raises LimitError for a proof that the checker
    would not accept.
    """
    if not recorder.proofs or not (verdict or verdict.row_verdicts):
        return replace(verdict, notes=(*verdict.notes, *without_certificate(verdict.status, path)))
    effort.report(1, "writing the certificate")
    forms, content, obstacle = _best_forms(recorder, sources, effort)
    names = [
        _saved(form, source, beside(path, ending))
        for form, source, ending in zip(forms, sources, _MODEL_ENDINGS, strict=False)
    ]
    write_packed(path, content)
    path = destination_of(path)
    rows = (
        f", for the {counted(len(recorder.proofs), 'proved row')}" if verdict.row_verdicts else ""
    )
    notes = [f"Wrote the certificate {os.fspath(path)}{rows}. It is about {' and '.join(names)}."]
    if obstacle and any(map(name_of_model, sources)):
        notes.append(
            f"That is rulescope's copy, since the checker cannot use the original: {obstacle}."
        )
    return replace(
        verdict,
        notes=(*verdict.notes, *notes),
        certificate=os.fspath(path),
        certificate_models=tuple(names),
    )


def _best_forms(
    recorder: Recorder, sources: Sequence[Any], effort: Effort
) -> tuple[list[ModelForm], bytes, str]:
    """Return the best forms that fit the proof, its text for them, and what barred the first."""
    obstacles: list[str] = []
    for forms in _readable_forms(recorder, sources, obstacles):
        content, models = "".join(recorder.text(forms)).encode(), [form.model for form in forms]
        if len(content) > MOST_BYTES:
            raise _no_certificate(f"it would pass the limit of {MOST_BYTES:,} bytes")
        must_ask = recorder.is_doubtful or any(
            _may_be_read_otherwise(form, recorder.layers) for form in forms
        )
        if not must_ask or (check := check_document(parse(content), models, effort.report)):
            return forms, content, obstacles[0] if obstacles else ""
        if not any(form.is_own for form in forms):
            raise _no_certificate(f"it leans on rounding, and in exact arithmetic {check.reason}")
        obstacles.append(check.reason)
    raise _no_certificate(obstacles[-1])


def _readable_forms(
    recorder: Recorder, sources: Sequence[Any], obstacles: list[str]
) -> Iterator[list[ModelForm]]:
    """Yield the forms that the checker reads as the prover did, and note what bars the others."""
    paths = [name_of_model(source) or "" for source in sources]
    readers = [partial(load_model, path) if os.path.isfile(path) else None for path in paths]
    for makers in product(*map(forms_of, recorder.parts, readers)):
        try:
            forms = [make() for make in makers]
            document = {**recorder.opening(forms), "proofs": []}
            del document["format"]
            network = proofs_for(document, [form.model for form in forms]).network
        except (Damaged, Rejected, UnreadableModel) as error:
            obstacles.append(str(error))
            continue
        found = [(block.curve.name, len(block.layer.sums)) for block in network.blocks[:-1]]
        if found == [(layer.function.name, len(layer.bias)) for layer in recorder.layers]:
            yield forms
        else:
            obstacles.append("the checker finds other layers than the prover")


def _may_be_read_otherwise(form: ModelForm, layers: Sequence[Step]) -> bool:
    """Tell whether two readers of the user's file can differ although their layers look alike.

    A booster does not say all about its categories. Factors, and curves of single columns, have no
    fixed order.
    """
    has_loose_order = any(
        layer.function == LINE or (len(layer.bias) == 1 and layer.function not in (RELU, SIGMOID))
        for layer in layers
    )
    return form.is_own and (has_loose_order or isinstance(form.model, Booster))


def _saved(form: ModelForm, source: Any, path: str) -> str:
    """Return the name of a model's file, which is written unless it is the user's own."""
    if form.is_own and (own := name_of_model(source)):
        return own
    write(path, form.model.SerializeToString())
    return destination_of(path)


def _no_certificate(cause: str) -> LimitError:
    return LimitError(f"the search found a proof, but no certificate can be written: {cause}")


def with_certificate(
    result: Reasons, model: Model, source: Any, domain: Domain, path: FilePath, effort: Effort
) -> Reasons:
    """Prove all proved reasons once more as one policy, and save that proof."""
    if not (
        proved := [r for r in result.rows if isinstance(r, RowReason) and r.verdict == "proved"]
    ):
        return replace(result, notes=(*result.notes, *without_certificate("unknown", path)))
    recorder = Recorder()
    verdict = Prover(claim_of(proved, model, domain), effort, None, recorder).verdict()
    if not verdict:
        raise LimitError(
            f"the reasons could not be proved again for a certificate: {verdict.reason}"
        )
    saved = save_certificate(replace(verdict, notes=()), recorder, path, [source], effort)
    return replace(
        result,
        notes=(*result.notes, *saved.notes),
        certificate=saved.certificate,
        certificate_models=saved.certificate_models or (),
    )
