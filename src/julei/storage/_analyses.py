"""The results of `analyze` and of the commands: a report's contents, and an estimator behind an encoding."""

from dataclasses import replace
from typing import Any

from julei._catalog import METHODS, METRICS
from julei._saved.expect import (
    Absentable,
    Checks,
    Sizes,
    check_fields,
    floats,
    indices,
    one_of,
    require,
    typed,
)
from julei.analysis import Analysis
from julei.analysis._lvq import Classifier
from julei.analysis.fitting._assign import Assigner
from julei.analysis.fitting._points import takes_categories
from julei.analysis.fitting._prototypes import NearestPrototype
from julei.report import AnalysisSummary, Figures, passed_on
from julei.report._prototypes import PrototypeSummary
from julei.storage._estimator import is_fitted
from julei.storage._kind import Fields, Kind
from julei.storage._mixed import check_encoding
from julei.tables import LEFT_OUT


def _encoding(encoding: Any, sizes: Sizes) -> Any:
    sizes["d"] = len(check_encoding(encoding, sizes).feature_names)
    sizes["c"] = len(encoding.encoders)
    return encoding


def _estimator(model: Any, sizes: Sizes) -> Any:
    if isinstance(model, NearestPrototype):
        return _prototypes(model, sizes)
    n_columns = sizes["c" if takes_categories(model) else "d"]
    require(
        is_fitted(model) and model.n_features_in_ == n_columns, "one that is fitted to the encoded columns"
    )
    return model


def _prototypes(model: NearestPrototype, sizes: Sizes) -> NearestPrototype:
    own = {"d": sizes["d"]}
    floats("pa" if model.projection else "pd", finite=bool(model.projection))(model.centers, own)
    indices("p", below="p")(model.clusters, own)
    for name, values in vars(model.projection).items() if model.projection else []:
        floats("da" if name == "axes" else "d", finite=name not in ("low", "high"))(values, own)
    if model.projection:
        require(bool((model.projection.low <= model.projection.high).all()), "bounds in rising order")
    return model


_PREDICTOR: Checks = {"encoding": _encoding, "estimator": _estimator}
_ANALYSIS: Checks = {
    **_PREDICTOR,
    "metric": one_of(*METRICS),
    "numbers": indices("k", below="k"),
    "labels": indices("n", below="k", minimum=LEFT_OUT),
    "summary": typed(AnalysisSummary),
    "figures": typed(Figures),
    "title": typed(str),
    "command": typed(str),
    "levels": Absentable(typed(list[Analysis])),
}
_CLASSIFIER: Checks = {**_PREDICTOR, "target": typed(str), "summary": typed(PrototypeSummary)}


def _split_analysis(analysis: Analysis) -> Fields:
    assigner, summary = analysis._assigner, replace(passed_on(analysis._summary), steps=None)
    figures = analysis._figures if analysis._keeps_rows else analysis._figures.without_rows()
    return {
        "encoding": assigner.encoding.with_sentence_models(lambda model: model.without_path()),
        "estimator": assigner.model,
        "metric": assigner.metric,
        "numbers": assigner.numbers,
        "labels": analysis.labels,
        "summary": summary if analysis._keeps_names else summary.without_rows(),
        "figures": figures if analysis._keeps_names else figures.without_row_names(),
        "title": analysis._title,
        "command": analysis._command,
        "levels": list(analysis._others),
    }


def _join_analysis(**given: Any) -> Analysis:
    fields = check_fields(given, _ANALYSIS, {})
    require(len(fields["numbers"]) >= fields["estimator"].n_clusters_, "a number for each cluster")
    summary = fields["summary"]
    require(summary.method in METHODS and summary.metric in METRICS, "a known method and metric")
    for text in summary.texts.values():
        lists = text.keywords, text.shares, text.keywords if text.typical is None else text.typical
        require({*map(len, lists)} == {summary.n_clusters}, "keywords for each cluster")
    require(len(summary.names) == summary.n_clusters, "a name for each cluster")
    assigner = Assigner(
        fields["encoding"], fields["metric"], fields["estimator"], fields["numbers"], summary.cluster_names
    )
    return Analysis(
        fields["labels"],
        summary,
        fields["figures"],
        assigner,
        fields["title"],
        fields["command"],
        tuple(fields.get("levels", [])),
    )


def _split_classifier(classifier: Classifier) -> Fields:
    return {
        "encoding": classifier.encoding,
        "estimator": classifier.model,
        "target": classifier.target,
        "summary": replace(passed_on(classifier.summary), steps=None),
    }


def _join_classifier(**given: Any) -> Classifier:
    fields = check_fields(given, _CLASSIFIER, {})
    indices("k", below="c")(fields["estimator"].prototype_labels_, {"c": len(fields["summary"].classes)})
    return Classifier(fields["encoding"], fields["estimator"], fields["target"], fields["summary"])


ANALYSES = [
    Kind("Analysis", Analysis, _split_analysis, _join_analysis),
    Kind("Classifier", Classifier, _split_classifier, _join_classifier),
]
