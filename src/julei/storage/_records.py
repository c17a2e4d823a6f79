"""Dataclasses and named tuples of plain values, stored field by field and checked against their annotations."""

import inspect
from typing import Any, get_type_hints

from julei import report, tables
from julei._messages import Message
from julei._saved.expect import Absentable, Checks, check_fields, typed
from julei.analysis.fitting._projection import Projection
from julei.analysis.fitting._prototypes import NearestPrototype
from julei.plot._dendrogram import Dendrogram
from julei.plot._heat_map import HeatMap
from julei.plot._k_distances import KDistances
from julei.plot._map import Map
from julei.plot._profiles import Profiles
from julei.plot._silhouettes import Silhouettes
from julei.report._prototypes import ClassScore, Prototype, PrototypeSummary
from julei.storage._kind import Fields, Kind
from julei.tables.columns._columns import CellFormat
from julei.tables.columns._levels import Levels
from julei.tables.encode._column_encoder import ColumnEncoder
from julei.tables.encode._encoder import Use
from julei.tables.encode._imputer import Imputer
from julei.tables.encode._scaling import Scaling
from julei.tables.vectors._lists import ListedVectors
from julei.tables.vectors._lsa import TermAxes
from julei.tables.vectors._sentences import SentenceModel

# A class may be renamed or moved. A change to its name here, or to its fields' names, needs an upgrade step.
_CLASSES: dict[str, type] = {
    "encoding": tables.Encoding,
    "encoding.part": ColumnEncoder,
    "encoding.use": Use,
    "encoding.imputer": Imputer,
    "encoding.levels": Levels,
    "encoding.format": CellFormat,
    "encoding.scaling": Scaling,
    "encoding.terms": TermAxes,
    "encoding.sentence_model": SentenceModel,
    "encoding.vectors": ListedVectors,
    "projection": Projection,
    "nearest_prototype": NearestPrototype,
    "summary": report.AnalysisSummary,
    "summary.candidate": report.Candidate,
    "summary.category_profile": report.CategoryProfile,
    "summary.column": report.ColumnUse,
    "summary.condition": report.Condition,
    "summary.described": report.Described,
    "summary.members": report.MemberNames,
    "summary.rule": report.ClusterRule,
    "summary.estimates": report.Estimates,
    "summary.number_profile": report.NumberProfile,
    "summary.search": report.Search,
    "summary.statistics": report.Statistics,
    "summary.text_profile": report.TextProfile,
    "prototypes": PrototypeSummary,
    "prototypes.class": ClassScore,
    "prototypes.prototype": Prototype,
    "figures": report.Figures,
    "figures.heat_map": HeatMap,
    "figures.map": Map,
    "figures.profiles": Profiles,
    "figures.k_distances": KDistances,
    "figures.silhouettes": Silhouettes,
    "figures.tree": Dendrogram,
}


def _record_kind(name: str, cls: type) -> Kind:
    hints = get_type_hints(cls, localns={each.__name__: each for each in _CLASSES.values()})
    # A field that has a default may be absent, so that adding one needs no upgrade.
    defaults = {
        name for name, each in inspect.signature(cls).parameters.items() if each.default is not each.empty
    }
    checks: Checks = {
        key: Absentable(typed(hint)) if key in defaults else typed(hint) for key, hint in hints.items()
    }

    def split(record: Any) -> Fields:
        return {key: getattr(record, key) for key in checks}

    return Kind(name, cls, split, lambda **fields: cls(**check_fields(fields, checks, {})))


def _join_message(code: str, template: str, facts: Fields) -> Message:
    message = Message(typed(str)(code, {}), template, **facts)
    message.render("python")  # which fails if the template and the facts don't fit
    return message


RECORDS = [
    *(_record_kind(name, cls) for name, cls in _CLASSES.items()),
    Kind("message", Message, vars, _join_message),
]
