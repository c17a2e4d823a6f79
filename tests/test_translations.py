"""The Chinese catalog, and `--lang`."""

import html
import re
import warnings

import openpyxl
import pytest

import julei
from julei._messages import phrase
from julei.cli import main
from tests.translations import read_catalog, templates

TABLE = """店名,收入,客流,地区,回头客,品类
甲,10,1,北,是,茶
乙,12,2,北,是,茶
丙,11,,北,否,茶
丁,13,2,南,是,茶
戊,50,8,南,否,酒
己,52,9,南,否,酒
庚,51,9,南,否,酒
辛,55,7,北,否,酒
合计,254,38,,,
"""
ROLES = {"row_names": "店名", "describe": ["回头客"], "truth": "品类"}
# Names of people, options and methods, which stay as they are.
UNTRANSLATED = {
    "julei",
    "json",
    "dict",
    "csv",
    "kmeans",
    "euclidean",
    "seed",
    "scikit",
    "learn",
    "scale",
    "none",
}
UNTRANSLATED |= {"Rand", "Dunn", "Jaccard", "Calinski", "Harabasz", "Cram"}


@pytest.fixture
def shops(tmp_path):
    (path := tmp_path / "店.csv").write_text(TABLE, encoding="utf-8")
    return path


def english_in(text):
    return set(re.findall("[A-Za-z]{3,}", text)) - UNTRANSLATED


def read_page(page):
    return html.unescape(re.sub(r"(?s)<(style|script|pre)\b.*?</\1>|<[^>]*>", " ", page))


def placeholders(template):
    """Return a template's facts and options, and those of each optional part. Chinese needs no plurals."""
    template = re.sub(r"\{\w+:[^{}|]*\|[^{}]*\}", "", template)
    parts = [template, *re.findall(r"\[([^][]*)\]", template)]
    return [set(re.findall(r"\{(?:[^{}]|\{\w+\})*\}|[{}]", part)) for part in parts]


def test_every_template_has_a_translation_with_the_same_placeholders():
    """`python -m tests.translations` brings the catalog's entries up to date, for you to fill in the new ones."""
    catalog, found = {entry.msgid: entry.msgstr for entry in read_catalog()}, templates()
    assert {text: file for text, file in found.items() if not catalog.get(text)} == {}
    assert [text for text in catalog if text not in found] == []
    assert [text for text in found if placeholders(text) != placeholders(catalog[text])] == []


def test_a_number_takes_the_singular_or_the_plural():
    template = "{n} {n:row has|rows have} none"
    assert [phrase(template, n=n) for n in (0, 1, 1000)] == [
        "0 rows have none",
        "1 row has none",
        "1,000 rows have none",
    ]
    assert [entry.msgid for entry in read_catalog() if "(s)" in entry.msgid] == [], f"Write as in {template}"


def test_the_command_speaks_chinese_in_every_output_and_only_when_asked(shops, tmp_path, capsys):
    command = ["cluster", str(shops), "--method", "kmeans", "--init", "1,5", "--steps"]
    command += ["--row-names", "店名", "--describe", "回头客", "--truth", "品类"]
    report, out = tmp_path / "r.html", tmp_path / "r.xlsx"
    assert main([*command, "--report", str(report), "--out", str(out), "--lang", "zh"]) == 0
    summary, warned = capsys.readouterr()
    assert ("轮廓系数为" in summary, "julei: 警告：" in warned) == (True, True)
    page = report.read_text(encoding="utf-8")
    assert ('<html lang="zh">' in page, "第 1 主成分" in page) == (True, True)
    book = openpyxl.load_workbook(out)
    assert book.sheetnames == ["数据", "簇", "各簇画像", "簇间差异", "设置"]
    cells = [str(cell) for sheet in book.worksheets[1:] for row in sheet.values for cell in row if cell]
    cells = [cell for cell in cells if not cell.startswith("julei cluster")]
    assert english_in(" ".join([summary, warned, read_page(page), *cells])) == set()
    assert main(command) == 0
    assert "The silhouette is" in capsys.readouterr().out


def test_a_saved_analysis_is_reported_in_either_language_with_the_same_keys(shops, tmp_path):
    chinese = julei.analyze(shops, method="kmeans", k=2, lang="zh", keep_rows=True, **ROLES)
    julei.save(chinese, tmp_path / "m.julei")
    loaded = julei.load(tmp_path / "m.julei")
    english = chinese.translate("en")
    assert (repr(loaded), repr(loaded.translate("zh"))) == (repr(english), repr(chinese))
    assert ("偏高" in "".join(chinese.cluster_names), "high" in "".join(loaded.cluster_names)) == (True, True)
    assert loaded.figure("map").axes[0].get_xlabel().startswith("Component 1")
    assert loaded.translate("zh").figure("map").axes[0].get_xlabel().startswith("第 1 主成分")
    assert chinese.to_dict().keys() == english.to_dict().keys()
    assert chinese.to_dict()["columns"]["收入"] == {"role": "number", "reason": "已标准化"}
    with warnings.catch_warnings(record=True, action="always") as caught:
        chinese.predict({"收入": [11], "客流": [1], "地区": ["西"]})
    assert "视为不属于任何已知取值" in str(caught[0].message)


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        ("--ignore 收入额", "--ignore 指定的 '收入额' 不是表中的列；是想用 '收入' 吗？"),
        ("--eps -1", "'--eps' 的值无效：'-1' 不合要求，应为：auto 或大于 0 的数。"),
        ("--scale big", "--scale 只能取 auto、standard、robust 或 none，不能取 'big'。"),
    ],
)
def test_the_commands_errors_are_in_chinese(shops, capsys, arguments, sentence):
    assert main(["cluster", str(shops), *arguments.split(), "--lang", "zh"]) == 2
    assert capsys.readouterr().err == f"julei: 错误：{sentence}\n"


def test_an_error_in_python_keeps_its_language_and_an_unknown_language_is_refused(shops):
    with pytest.raises(ValueError, match="文件或文件夹不存在"):
        julei.analyze(shops.with_name("无.csv"), lang="zh")
    with pytest.raises(ValueError, match="lang= takes en or zh, not 'fr'"):
        julei.analyze(shops, lang="fr")
    assert main(["cluster", str(shops), "--lang", "fr"]) == 2
