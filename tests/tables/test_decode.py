"""A generated corpus of tables in the encodings that people save them in."""

import numpy as np
import pytest

from julei import read_table
from julei.tables.read._decode import read_text

# A header, and the cells of the first column.
TABLES = {
    "ascii": ("a,b", "1 2"),
    "euros": ("price,b", "€40.25 €7.00"),
    "pounds": ("price,b", "£40.25 £7.00"),
    "yen": ("price,b", "¥400 ¥41"),
    "ticks": ("done,b", "✓ ✗"),
    "emoji": ("mood,b", "😀 ok"),
    "units": ("°C,µm", "1 2"),
    "narrow spaces": ("a,b", "1\xa0200 3\u202f400"),
    "control characters": ("a,b", "é\x01 \x1b[1mé é\x00 a\x0bb"),
    "control characters in ASCII": ("a,b", "\x01\x02 \x1b[1m \x1b[0m"),
    "like UTF-7": ("a,b", "+AGE- CD4+ABC-"),
    "like HZ": ("a,b", "~{ab~} b"),
    "like a picture": ("BMI,MZ", "é b"),
    "like a declaration": ("# coding: latin-1\na,b", "é b"),
    "Chinese": ("色泽,密度", "青绿 乌黑 浅白 蜷缩"),
    "traditional Chinese": ("城市,收入", "臺北 高雄 臺中 學生"),
    "Japanese": ("都市,価格", "東京 大阪 りんご バナナ"),
    "Korean": ("도시,가격", "서울 부산 대구 인천"),
    "Russian": ("город,цена", "Москва Казань Самара"),
    "German": ("Stadt,Größe", "München Köln Berlin"),
    "French": ("catégorie,prix", "Besançon Orléans Paris crème"),
    "Polish": ("miasto,cena", "Łódź Kraków Gdańsk"),
}
LEGACY = {
    "Chinese": "gbk",
    "traditional Chinese": "big5",
    "Japanese": "shift_jis",
    "Korean": "cp949",
    "Russian": "cp1251",
    "German": "cp1252",
    "French": "mac_roman",
    "euros": "cp1252",
    "Polish": "cp1250",
}


def generate(name, n_rows):
    header, cells = TABLES[name]
    cells, numbers = cells.split(" "), np.random.default_rng(0).normal(50, 9, n_rows)
    return header + "\n" + "".join(f"{cells[row % len(cells)]},{x:.2f}\n" for row, x in enumerate(numbers))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", TABLES)
def test_unicode_is_never_misread(save, name, encoding):
    for n_rows in (2, 60, 3000):
        text = generate(name, n_rows)
        decoded = read_text(save(text.encode(encoding)), None)
        assert (decoded.content.decode(), decoded.warnings) == (text, [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["ascii", "euros", "Chinese", "German"])
def test_utf16_needs_no_byte_order_mark(save, name, encoding):
    for n_rows in (2, 60, 3000):
        text = generate(name, n_rows)
        assert read_text(save(text.encode(encoding)), None).content.decode() == text


@pytest.mark.parametrize("name", LEGACY)
def test_a_legacy_encoding_is_guessed_with_a_warning(save, name):
    for n_rows in (6, 60, 3000):
        text = generate(name, n_rows)
        decoded = read_text(save(text.encode(LEGACY[name])), None)
        assert decoded.content.decode() == text
        assert [warning.code for warning in decoded.warnings] == ["guessed_encoding"]


@pytest.mark.parametrize("letter", "é€✓中😀")
def test_one_letter_far_down_a_large_file(save, letter):
    text = "a,b\n" + "12,34\n" * 500_000 + f"{letter},5\n" + "12,34\n" * 1000
    assert read_text(save(text), None) == (text.encode(), False, [])


@pytest.mark.parametrize("sign", "€£¥")
def test_prices_in_utf8_are_numbers(read, sign):
    table = read("weight,price\n" + "".join(f"{20 + i / 10},{sign}{40 + i / 4:.2f}\n" for i in range(60)))
    assert table["price"].tolist() == [40 + i / 4 for i in range(60)]


@pytest.mark.parametrize("line", ["{0};{0},50 €", "a{0};1.{0} €"])
def test_a_euro_sign_after_the_amount_in_cp1252(save, line):
    for n_rows in (8, 600):
        text = "id;Preis\n" + "".join(line.format(100 + row) + "\n" for row in range(n_rows))
        assert read_text(save(text.encode("cp1252")), None).content.decode() == text


def test_the_watermelons_in_gbk(shared_data):
    assert read_table(shared_data / "tables" / "watermelon_3.0_gbk.csv")["色泽"][0] == "青绿"
