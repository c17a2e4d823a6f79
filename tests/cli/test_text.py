"""Texts and vectors, from a file to the summary, the report, the workbook and a saved model."""

import json
import shutil
import zipfile
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow
import pytest
from scipy.stats import chi2_contingency

import julei
from julei.analysis.diagnostics._keywords import _surprise
from julei.metrics import adjusted_rand_score
from julei.tables import as_table
from julei.tables.columns._frames import write_cell
from julei.tables.columns._vectors import VectorLevels
from julei.tables.vectors import _sentences
from julei.tables.vectors._lsa import fit_term_axes
from julei.tables.vectors._terms import words_of
from tests.test_docs import ROOT

MODEL = "Xenova/all-MiniLM-L6-v2"
TICKETS = pd.read_csv(ROOT / "examples/tickets.csv")
TOPICS = TICKETS.message.str.contains("password") + 2 * TICKETS.message.str.contains("refund")
KMEANS = {"method": "kmeans", "k": 3}
FLAGS = "--text", "message", "--method", "kmeans", "-k", 3


def written(frame, path):
    frame.to_csv(path, index=False)
    return path


def test_the_default_is_latent_semantic_analysis():
    texts = TICKETS.message.tolist()
    counts = [
        Counter(f" {word} "[at : at + 4] for word in words_of(text) for at in range(max(len(word) - 1, 1)))
        for text in texts
    ]
    n_rows = Counter(term for each in counts for term in each)
    terms = sorted(term for term, n in n_rows.items() if n >= 3)
    X = np.array([[1 + np.log(each[term]) if each[term] else 0 for term in terms] for each in counts])
    X *= 1 + np.log((1 + len(X)) / (1 + np.array([n_rows[term] for term in terms])))
    U, values, _ = np.linalg.svd(X / np.linalg.norm(X, axis=1, keepdims=True), full_matrices=False)
    expected = (U * values)[:, : len(X) // 3]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    fitted = fit_term_axes(as_table(TICKETS).find("message", "text"))
    found = fitted.apply(texts)
    assert fitted.terms == terms
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-4)
    assert np.array_equal(fitted.apply(["unseen words", *texts[::-1]])[:0:-1], found)


def test_keywords_are_ranked_by_the_g_test():
    expected = chi2_contingency([[7, 13], [5, 75]], correction=False, lambda_="log-likelihood").statistic
    assert _surprise(np.array([7.0, 1]), np.array([12.0, 60]), 20, 100) == pytest.approx([expected, 0])


def test_keywords_reach_every_output_and_single_texts_only_when_asked(result, tmp_path):
    secret = "Zebulon lost the parcel; write to quix@example.org or call 555 0199 123"
    frame = TICKETS.copy()
    frame.loc[0, "message"] = secret
    frame.loc[1:6, "message"] += " quix@example.org 555 0199 123"
    path = written(frame, tmp_path / "tickets.csv")
    page, book, model = (tmp_path / name for name in ("r.html", "r.xlsx", "m.julei"))
    found = result("cluster", path, *FLAGS, "--report", page, "--out", book, "--save", model)
    texts, saved = found["texts"]["message"], zipfile.ZipFile(model).read("julei.json").decode()
    header, *rows = openpyxl.load_workbook(book)["Clusters"].values
    labels, html = julei.load(model).labels, page.read_text("utf-8")
    assert sorted(each[0] for each in texts["keywords"]) == ["parcel", "password", "refund"]
    for cluster, (word, *_) in enumerate(texts["keywords"]):
        assert texts["shares"][cluster][0] == frame.message[labels == cluster].str.contains(word).mean()
        assert found["suggested_names"][cluster].startswith(word)
        assert rows[cluster][header.index("keywords in message")].startswith(word)
        assert f"<span>{word} <small>" in html
    summary = repr(julei.load(model))
    assert "password\N{NO-BREAK SPACE}100%" in summary
    for output in (saved, html, summary, json.dumps(found)):
        assert not any(each in output for each in ["zebu", "Zebu", "quix", "0199", *frame.message])

    for flags, is_saved in [(["--row-names", "ticket_id"], False), (["--keep-rows"], True)]:
        typical = result("cluster", path, *FLAGS, *flags, "--save", model)["texts"]["message"]["typical"]
        assert all({*each} <= {*frame.message[labels == cluster]} for cluster, each in enumerate(typical))
        assert julei.load(model).to_dict()["texts"]["message"]["typical"] == (typical if is_saved else None)


def test_the_shares_of_keywords_are_weighted():
    frame = TICKETS.assign(people=np.arange(72) % 5 + 0.5)
    found = julei.analyze(frame, text="message", weight="people", **KMEANS)
    own, texts = frame[found.labels == 0], found.to_dict()["texts"]["message"]
    has_word = [texts["keywords"][0][2] in words_of(text) for text in own.message]
    assert texts["shares"][0][2] == pytest.approx(np.average(has_word, weights=own.people))


def test_a_quoted_text_stays_text():
    frame = TICKETS.assign(message="<i>\x1b" + TICKETS.message)
    found = julei.analyze(frame, text="message", keep_rows=True, **KMEANS)
    assert "<blockquote>&lt;i&gt;" in found.to_html()
    assert "\x1b" not in repr(found)


def test_chinese():
    subjects = {"快递": ["还没送到", "送错了地址", "太慢了"], "退款": ["没有到账", "要等几天", "金额不对"]}
    subjects["密码"] = ["忘记了", "无法重置", "总是输错"]
    texts = [
        f"{start}{subject}{end}。"
        for subject, ends in subjects.items()
        for end in ends
        for start in ("我的", "你好，", "请问，", "")
    ]
    found = julei.analyze({"内容": texts}, text="内容", lang="zh", **KMEANS)
    assert adjusted_rand_score(np.arange(36) // 12, found.labels) == 1
    assert {words[0] for words in found.keywords["内容"]} == {*subjects}
    assert found.predict({"内容": ["怎样修改密码"]}) == found.labels[-1]


def test_rows_with_nothing_to_compare_get_no_cluster(tmp_path):
    texts = [*TICKETS.message, None, " ", "???", "xylophone"]
    found = julei.analyze({"id": range(76), "message": texts}, text="message", **KMEANS)
    assert found.labels[72:].tolist() == [-2] * 4
    assert adjusted_rand_score(TOPICS, found.labels[:72]) == 1
    julei.save(found, tmp_path / "m.julei")
    model = julei.load(tmp_path / "m.julei")
    with pytest.warns(UserWarning, match="left out|missing"):
        assert np.array_equal(model.predict({"message": texts}), found.labels)
    for lone in (None, "xylophone", 12):
        with pytest.warns(UserWarning, match="left out|missing"):
            assert model.predict({"message": [lone]}).tolist() == [-2]


@pytest.mark.parametrize("scale", ["auto", "none"])
def test_a_text_counts_beside_other_columns_in_any_unit(scale):
    is_large = np.arange(144) // 72
    amount = 5000 + 3000 * is_large + np.random.default_rng(0).normal(0, 100, 144)
    frame = pd.DataFrame({"message": np.tile(TICKETS.message, 2), "amount": amount})
    frame.loc[0, "message"] = frame.loc[1, "amount"] = None
    found = julei.analyze(frame, text="message", method="kmeans", k=6, scale=scale)
    assert found.labels.min() == 0
    assert adjusted_rand_score((2 * np.tile(TOPICS, 2) + is_large)[2:], found.labels[2:]) > 0.9
    assert list(found.profile) == ["amount"]
    assert all("amount" in name for name in found.cluster_names)
    assert np.array_equal(found.predict(frame[2:]), found.labels[2:])


def test_vectors_are_read_alike_from_every_source(result, tmp_path):
    groups = np.arange(45) % 3
    X = (np.eye(3, 12)[groups] + np.random.default_rng(0).normal(0, 0.005, (45, 12))).round(4)
    frame = pd.DataFrame({"vector": list(X), "group": groups})
    frame.to_parquet(tmp_path / "v.parquet")
    written(frame.assign(vector=X.tolist()), tmp_path / "v.csv")
    for source in (frame, {"vector": X}, {"vector": X.tolist()}, julei.read_table(tmp_path / "v.parquet")):
        assert np.array_equal(julei.TableEncoder("vector").fit_transform(source), X)
    assert json.loads(write_cell(np.arange(1200.0))) == list(range(1200))  # NumPy would print only the ends
    for name in ("v.csv", "v.parquet"):
        found = result(
            "cluster", tmp_path / name, "--truth", "group", *FLAGS[2:], "--out", tmp_path / "o.csv"
        )
        assert (found["columns"]["vector"]["role"], found["external"]["adjusted_rand"]) == ("vector", 1)


def test_stored_vectors_are_never_spelled_and_give_the_result_of_their_text(tmp_path):
    X = (np.eye(3, 12)[np.arange(30) % 3] + np.random.default_rng(0).normal(0, 0.05, (30, 12))).astype("f4")
    frame = pd.DataFrame({"v": [*X, X[0], None]})
    frame.to_parquet(path := tmp_path / "v.parquet")
    expected = julei.analyze({"v": list(map(write_cell, frame.v))}, **KMEANS)
    for source in (julei.read_table(path), frame, pyarrow.table(frame), polars.read_parquet(path)):
        assert isinstance(as_table(source).find("v", "columns").levels, VectorLevels)
        found = julei.analyze(source, missing=9, **KMEANS)
        assert found.to_dict() == expected.to_dict()
        assert np.array_equal(found.labels, expected.labels)
    assert julei.read_table(path)["v"][[0, -1]].tolist() == [write_cell(X[0]), None]
    for damaged in (X[0, 1:], X[0] * np.inf, [None, *X[0, 1:]]):
        pd.DataFrame({"v": [*X, np.array(damaged, "f4")]}).to_parquet(path)
        with pytest.raises(ValueError, match="holds vectors of 12 numbers"):
            julei.analyze(path, **KMEANS)


def test_lvq_learns_from_vectors(command, table):
    path = table(v=[f'"[{row % 2 + row / 99}, 1, 2]"' for row in range(40)], kind=["a", "b"] * 20)
    status, output, _ = command("lvq", path, "--target", "kind")
    assert status == 0
    assert "3 numbers each" in output


def test_a_damaged_vector_is_named_and_repeated_pairs_are_categories():
    cells = [f"[{row}.5, 1, 2]" for row in range(40)]
    for damaged in ("[1, 2]", "[1, nan, 2]", "[1, 2, 3"):
        with pytest.raises(ValueError, match="holds vectors of 3 numbers") as refusal:
            julei.analyze({"v": [*cells, damaged]}, **KMEANS)
        assert damaged in str(refusal.value)
    assert julei.analyze({"v": [*cells, "[]", None]}, **KMEANS).labels[-2:].tolist() == [-2, -2]
    assert julei.TableEncoder().fit({"age": ["[18, 25]", "[26, 35]"] * 9}).plan_["age"].role == "category"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "use --text message"),
        (["--embed", MODEL], "name that with --text"),
        (["--text", "mesage"], "'message'"),
        (["--text", "message", "--truth", "message"], "both name 'message'"),
        (["--text", "message", "--metric", "gower"], "doesn't go with --metric gower"),
        (["--text", "message", "--method", "latent"], "takes no texts"),
        (["--text", "message", "--embed", "./absent"], "Found no sentence model"),
    ],
)
def test_refusals(refusal, tmp_path, flags, cause):
    assert cause in refusal("cluster", written(TICKETS, tmp_path / "t.csv"), "-k", 3, *flags)


def test_sentences_that_are_named_as_categories_get_a_hint():
    found = julei.analyze(TICKETS, columns="message", **KMEANS)
    assert any("clusters by what they say" in each for each in found.warnings)
    with pytest.raises(ValueError, match="clusters by what they say"):
        julei.analyze({"t": [f"where is parcel {row}" for row in range(1001)]}, columns="t", **KMEANS)


def test_texts_that_share_no_words_and_a_missing_extra(monkeypatch):
    table = {"t": ["apple", "brick", "cloud", "dune"]}
    with pytest.raises(ValueError, match="share too few words"):
        julei.analyze(table, text="t")
    monkeypatch.setattr(_sentences, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"pip install 'julei\[text\]'"):
        julei.analyze(table, text="t", embed=MODEL)


def test_a_sentence_model_from_the_hub_and_from_a_folder(result, refusal, table, tmp_path):
    pytest.importorskip("onnxruntime")
    texts = ["My dog barks.", "Puppies chew bones.", "Stocks fell sharply.", "Investors sold their shares."]
    options = {"text": "t", "method": "kmeans", "k": 2}
    julei.save(julei.analyze({"t": texts}, embed=MODEL, **options), tmp_path / "m.julei")
    model = julei.load(tmp_path / "m.julei")
    assert model.labels.tolist() == [0, 0, 1, 1]
    assert model.predict({"t": ["The market crashed.", "A terrier " * 999]}).tolist() == [1, 0]
    (encoder,) = model._assigner.encoding.encoders
    assert list(vars(encoder.vectors)) == ["name", "revision", "checksum", "width"]

    files, folder = _sentences._find(MODEL, encoder.vectors.revision), tmp_path / "model"
    folder.mkdir()
    shutil.copyfile(files.tokenizer, folder / "tokenizer.json")
    (folder / "model.onnx").symlink_to(files.network)
    local = julei.analyze({"t": texts}, embed=folder, **options)
    assert local.to_dict() == model.to_dict()
    julei.save(local, saved := tmp_path / "m.julei")
    assert "'./model'" in local._command
    assert tmp_path.name not in local._command + zipfile.ZipFile(saved).read("julei.json").decode()
    predict = "predict", saved, table(t=texts, n=range(4)), "--out", tmp_path / "o.csv"
    assert "give its folder with --embed" in refusal(*predict)
    assert result(*predict, "--embed", folder)["counts"] == {"0": 2, "1": 2}
    assert julei.load(saved).predict({"t": texts}, embed=folder).tolist() == [0, 0, 1, 1]
    (folder / "model.onnx").unlink()
    (folder / "model.onnx").write_text("damaged")
    with pytest.raises(ValueError, match="has changed"):
        local.predict({"t": texts})
    with pytest.raises(ValueError, match="can't be run"):
        julei.analyze({"t": texts}, embed=folder, **options)


def test_the_banking_tickets(result, shared_data):
    found = result(
        "cluster", shared_data / "jobs/tickets.csv", "--text", "text", "--truth", "category", "-k", 77
    )
    assert found["external"]["normalized_mutual_info"] >= 0.64
