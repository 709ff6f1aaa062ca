"""Turn a trained neural network into rules that a person can read, a program can run and a solver
can check.

These names are the public API. Each loads on first use, so that importing rulescope is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.audit import audit as audit
    from .api.audit_report import Audit as Audit
    from .api.closure import Closure as Closure
    from .api.closure import closure as closure
    from .api.estimator import RuleExtractor as RuleExtractor
    from .api.export import export as export
    from .api.extract import extract as extract
    from .api.extraction import Extraction as Extraction
    from .api.grammars.languages import accepts as accepts
    from .api.grammars.languages import compare_grammars as compare_grammars
    from .api.grammars.languages import sample_grammar as sample_grammar
    from .api.grammars.learn import learn_grammar as learn_grammar
    from .api.grammars.learning import GrammarLearning as GrammarLearning
    from .api.grammars.saved import load_machine as load_machine
    from .api.graphs.learn import GraphTraining as GraphTraining
    from .api.graphs.learn import learn_graph as learn_graph
    from .api.graphs.model import GraphModel as GraphModel
    from .api.minimize import Minimization as Minimization
    from .api.minimize import minimize as minimize
    from .api.predict import predict as predict
    from .api.programs import load_program as load_program
    from .api.reports.report import report as report
    from .api.rule_files import load_rules as load_rules
    from .api.store import Store as Store
    from .api.train import Training as Training
    from .api.train import train as train
    from .api.train_formula import train_formula as train_formula
    from .api.triad import Triad as Triad
    from .api.triad import triad as triad
    from .api.verify import verify as verify
    from .api.weights.explain import Explanation as Explanation
    from .api.weights.explain import explain as explain
    from .api.weights.refine import Refinement as Refinement
    from .api.weights.refine import refine as refine
    from .api.weights.regions import count_regions as count_regions
    from .grammars.machine import Machine as Machine
    from .logic.errors import DataError as DataError
    from .logic.errors import FileError as FileError
    from .logic.errors import GrammarError as GrammarError
    from .logic.errors import LimitError as LimitError
    from .logic.errors import ModelError as ModelError
    from .logic.errors import OptionError as OptionError
    from .logic.errors import RulescopeError as RulescopeError
    from .logic.errors import RulescopeWarning as RulescopeWarning
    from .logic.errors import RulesError as RulesError
    from .logic.parser import parse_rules as parse_rules
    from .logic.rules import Rules as Rules
    from .logic.verdict import Verdict as Verdict
    from .store.program import Program as Program

_MODULES = {
    "api.audit": ["audit"],
    "api.audit_report": ["Audit"],
    "api.closure": ["Closure", "closure"],
    "api.estimator": ["RuleExtractor"],
    "api.export": ["export"],
    "api.extract": ["extract"],
    "api.extraction": ["Extraction"],
    "api.grammars.languages": ["accepts", "compare_grammars", "sample_grammar"],
    "api.grammars.learn": ["learn_grammar"],
    "api.grammars.learning": ["GrammarLearning"],
    "api.grammars.saved": ["load_machine"],
    "api.graphs.learn": ["GraphTraining", "learn_graph"],
    "api.graphs.model": ["GraphModel"],
    "api.minimize": ["Minimization", "minimize"],
    "api.predict": ["predict"],
    "api.programs": ["load_program"],
    "api.reports.report": ["report"],
    "api.rule_files": ["load_rules"],
    "api.store": ["Store"],
    "api.train": ["Training", "train"],
    "api.train_formula": ["train_formula"],
    "api.triad": ["Triad", "triad"],
    "api.verify": ["verify"],
    "api.weights.explain": ["Explanation", "explain"],
    "api.weights.refine": ["Refinement", "refine"],
    "api.weights.regions": ["count_regions"],
    "grammars.machine": ["Machine"],
    "logic.errors": [
        "DataError",
        "FileError",
        "GrammarError",
        "LimitError",
        "ModelError",
        "OptionError",
        "RulesError",
        "RulescopeError",
        "RulescopeWarning",
    ],
    "logic.parser": ["parse_rules"],
    "logic.rules": ["Rules"],
    "logic.verdict": ["Verdict"],
    "store.program": ["Program"],
}
__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
