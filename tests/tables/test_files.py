import pandas as pd
import pytest

from sdtjax import InputError, diffusion, tables

CLEAN = pd.DataFrame(
    {
        "subject": ["Zoë", "Zoë", "René", "René", "Françoise", "Françoise"] * 5,
        "rt": [0.512, 1.25, 0.734, 2.0, 0.61, 1.875] * 5,
        "choice": ["left", "right", "right", "left", "left", "right"] * 5,
        "confidence": [1, 2, 3, 3, 2, 1] * 5,
        "coherence": [0.5, 0.25, 0.5, 0.25, 0.125, 0.5] * 5,
    }
)
COMPARED = ["subject", "rt", "choice", "rating", "coherence"]


def text(**options):
    return CLEAN.to_csv(**{"index": False, "lineterminator": "\n", **options})


SAVED_AS = {
    "semicolons and decimal commas": text(sep=";", decimal=",").encode(),
    "quoted decimal commas": text(decimal=",").encode(),
    "tabs": text(sep="\t").encode(),
    "spaces": text(sep=" ").encode(),
    "aligned": CLEAN.to_string(index=False).encode(),
    "row names without a heading": text(sep=" ", index=True, quoting=2)[3:].encode(),
    "byte order mark": text().encode("utf-8-sig"),
    "utf-16": text(sep="\t").encode("utf-16"),
    "windows": text(sep=";", lineterminator="\r\n").encode("cp1252"),
    "carriage returns": text(lineterminator="\r").encode(),
    "blank rows": ("\n\n" + text().replace("\n", "\n,,,,\n", 3) + "\n\n").encode(),
    "title": ("Experiment 2, by subject\n\n" + text()).encode(),
    "stray spaces": text().replace(",", " , ").encode(),
    "trailing separators": text().replace("\n", ",\n").encode(),
    "letter case": text().replace("rt,choice", "RT,Choice").replace("left", "LEFT", 4).encode(),
}


def assert_reads_as_clean(path, **options):
    found = diffusion.read(path, **options)
    pd.testing.assert_frame_equal(found[COMPARED], diffusion.read(CLEAN)[COMPARED])
    assert found["excluded"].isna().all()


@pytest.mark.parametrize("way", SAVED_AS)
def test_text_gives_the_clean_result_however_it_was_saved(way, tmp_path):
    (tmp_path / "data.csv").write_bytes(SAVED_AS[way])
    assert_reads_as_clean(tmp_path / "data.csv")


def test_parquet(tmp_path):
    CLEAN.to_parquet(tmp_path / "data.parquet")
    assert_reads_as_clean(tmp_path / "data.parquet")


def test_the_sheet_that_names_the_roles_is_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"note": ["pilot"]}).to_excel(book, sheet_name="notes")
        CLEAN.to_excel(book, sheet_name="data", index=False, startrow=2)
    assert_reads_as_clean(tmp_path / "book.xlsx")


def test_two_sheets_of_data_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        CLEAN.head(3).to_excel(book, sheet_name="pilot", index=False)
        CLEAN.to_excel(book, sheet_name="main", index=False)
    with pytest.raises(InputError, match="several sheets"):
        diffusion.read(tmp_path / "book.xlsx")
    assert_reads_as_clean(tmp_path / "book.xlsx", sheet="main")


def test_accents_and_quotes_far_down_a_long_file(tmp_path):
    rows = ["name,rt,choice", *["Ann,0.5,1"] * 40_000, '"Zoë, Müller",0.7,0']
    (tmp_path / "long.csv").write_text("\n".join(rows), encoding="utf-8")
    assert tables.read_file(tmp_path / "long.csv").iloc[-1].tolist() == ["Zoë, Müller", 0.7, 0]


def test_unused_columns_may_hold_anything(tmp_path):
    odd = ['{"a": [1, 2]}', "<p>it's\nlong</p>", "1,234", "=1+1", "None", "12"] * 5
    CLEAN.assign(odd=odd, code=["12345678901234567891"] * 30).to_csv(tmp_path / "odd.csv")
    assert_reads_as_clean(tmp_path / "odd.csv")
    plain = tables.read_file(tmp_path / "odd.csv")
    assert plain["odd"].tolist() == odd
    assert plain["code"][0] == "12345678901234567891"


def test_a_mark_that_could_be_thousands_needs_stating(tmp_path):
    (tmp_path / "ms.csv").write_text("rt;choice\n850;1\n1,234;0\n990;1\n")
    with pytest.raises(InputError, match=r'column "rt": "1,234" in row 3 .*decimal='):
        diffusion.read(tmp_path / "ms.csv")
    assert diffusion.read(tmp_path / "ms.csv", decimal=".")["rt"].tolist() == [0.85, 1.234, 0.99]


def test_messages_count_rows_as_a_spreadsheet_does(tmp_path):
    (tmp_path / "mine.csv").write_text("A title\n\nrt,choice,x\n0.5,1,a\n\nslow,0,b\n0.7,0,c\n")
    with pytest.raises(InputError, match=r'mine.csv, column "rt": "slow" in row 6'):
        diffusion.read(tmp_path / "mine.csv")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", b"", "no data"),
        ("header.csv", b"rt,choice\n", "no data"),
        ("ragged.csv", b"rt,choice,x\n1,0,a\n1,0,b,c\n1,1,d\n2,1,e\n", "row 3: 4 cells"),
        ("broken.xlsx", b"not a workbook", "cannot be read as a table"),
        ("spss.sav", b"$FL2", "Save it as CSV"),
    ],
)
def test_files_that_hold_no_table(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        tables.read_file(tmp_path / name)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        tables.read_file(tmp_path / "gone.csv")


def test_one_name_in_two_unicode_spellings_is_one_subject(tmp_path):
    file = tmp_path / "accents.csv"
    file.write_text("sujet,rt\nZo\u00eb,\uff10\uff0e\uff15\nZoe\u0308,#DIV/0!\n", encoding="utf-8")
    table = tables.read_file(file)
    assert table["sujet"].tolist() == ["Zo\u00eb"] * 2
    assert table["rt"].fillna(-1).tolist() == [0.5, -1]
