"""No row or column of a table is dropped or reinterpreted in silence."""

import csv
import io
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relumax import Function, InputError, ReadOptions
from relumax.sources import read

RIGHT = Function.parse("max(2x - y + 5, 3y + 7)")


def read_table(text, **options):
    with TemporaryDirectory() as folder:
        path = Path(folder, "t.CSV")
        path.write_bytes(text.encode())
        return read(path, ReadOptions(**options))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "x,y,constant\n2,-1,5\n0,3,7",
            "column 3 'constant'; the header is line 1; skipped nothing",
        ),
        ("(Intercept),x,y\n5,2,-1\n7,0,3", "constant is column 1"),
        ("x,Bias (m),y\n2,5,-1\n0,7,3", "constant is column 2"),
        ("# constant x y\n5 2 -1\n7 0 3", "constant is column 1"),
        ("Offset,table\nx,y,c\n2,-1,5\n# TODO, more\n0,3,7", "line 4 (comment), line 1 (title)"),
        ("x y c\n2 -1,0 5\n0 3,0 7", "commas mark decimals"),
        ("x,y,c\n2,\u20131,5\n0,3,7", "2 pieces"),
        ("x,y,c\n\u200b2,\u200e\u22121,\uff15\n\u0660,3\u00a0,7", "2 pieces"),
        (",x,y,c\n0,2,-1,5\n1,0,3,7", "column 1 (index)"),
        (",x,y,c\n9,2,-1,5\n4,0,3,7", "column 1 (index)"),
        (",Unnamed: 0,x,y,c\n0,0,2,-1,5\n1,1,0,3,7", "column 2 'Unnamed: 0' (index)"),
        ('"","x","y","c"\n"1",2,-1,5\n"2",0,3,7', "column 1 (index)"),
        ("#,x,y,c\n1,2,-1,5\n2,0,3,7", "'#' (index)"),
        ("No.,x,y,c\n1,2,-1,5\n2,0,3,7", "'No.' (index)"),
        ("# constant,x,y\n\n5,2,-1\n7,0,3", "constant is column 1"),
        ("# constant,x,y\n# fitted 2026\n5,2,-1\n7,0,3", "constant is column 1"),
        ("# constant x y\n5,2,-1\n7,0,3", "constant is column 1"),
        ("name,x,y,c\noffset,2,-1,5\nbias,0,3,7", "'name' (labels)"),
        ("x,y,bias,plant\n2,-1,5,old\n0,3,7,new", "'plant' (labels)"),
        ("x,y,c,notes\n2,-1,5,\n0,3,7,", "'notes' (labels)"),
        ('x,y,c\n2,-1,5\n# 9,"9,9\n####\n0,3,7', "lines 3, 4 (comments)"),
        ("| x | y | c |\n|---|---|---|\n| 2 | -1 | 5 |\n| 0 | 3 | 7 |", "2 pieces"),
        ("piece_id,x,y,c\n1,2,-1,5\n2,0,3,7", "'piece_id' (index)"),
        ("x,y,c,ID\n2,-1,5,1\n0,3,7,2", "'ID' (index)"),
        (",x,y,c\n2026-01-01,2,-1,5\n2026-02-01,0,3,7", "column 1 (index)"),
        ("label,x,y,c\n5 kW,2,-1,5\n7 kW,0,3,7", "'label' (labels)"),
        ("\ufeffCosts 2026;;\r\n\r\nx;y;c\r\n2;-1;5\r\n;;\r\n0;3;7", "line 1 (title)"),
        ("The pieces of my function\nx y c\n2 -1 5\n0 3 7", "line 1 (title)"),
        ("#x,y,constant\n2,-1,5\n0,3,7", "header is line 1"),
        ("# x,y,constant\n2,-1,5\n0,3,7", "header is line 1"),
        ("x;y;c\n2,0;-1;5\n0;3;7", "commas mark decimals"),
    ],
)
def test_read_as_meant_and_said(text, said):
    table = read_table(text)
    assert (table.meaning.variables, table.meaning.gates) == (RIGHT.variables, RIGHT.gates)
    assert said in table.table_reading and table.is_named


@pytest.mark.parametrize(
    "text",
    ["# fitted by hand\n2 -1 5\n0 3 7", "a,2,-1,5\nb,0,3,7"],
)
def test_columns_without_names(text):
    table = read_table(text)
    assert table.meaning.gates == RIGHT.gates and not table.is_named


@pytest.mark.parametrize(
    "top",
    [
        "Level 1,Level 2,constant",
        "price,level,constant",
        "x_const,y,b",
        "Na,K,b",
        "inf,gdp,b",
        "2026 Q1",
    ],
)
def test_odd_headings_and_titles_leave_the_data_whole(top):
    expected = Function.parse("max(x + 5, 2y + 7, 3x + y)")
    assert read_table(f"{top}\n1,0,5\n0,2,7\n3,1,0").meaning.gates == expected.gates


@pytest.mark.parametrize("text", [",x,c\n0,1.5,2.5\n1,3.5,4.5", "1,5 2,5\n3,5 4,5"])
def test_tables_of_one_variable(text):
    assert read_table(text).meaning.gates == Function.parse("max(1.5x + 2.5, 3.5x + 4.5)").gates


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1\u20443", Fraction(1, 3)),
        ("1e\u22123", Fraction(1, 1000)),
        ("1,234.5", Fraction(2469, 2)),
        ("1.234,5", Fraction(2469, 2)),
        ("1\u202f234", 1234),
        ("1'234'000", 1234000),
        ("1.2500", Fraction(5, 4)),
    ],
)
def test_numbers(cell, value):
    assert read_table(f"x\tc\n{cell}\t0").meaning.evaluate_exact([1]) == (value,)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y,constant\n1,0,0\n#####,1,0\n0,1,0", "line 3, column 1"),
        ("x,y,c\n###,###,###\n0,1,0", "line 2, column 1"),
        ("x;y;c\n1;0;0\n#WERT!;1;0", "line 3, column 1"),
        ("x,y,c\n1,0,0\n#Ref,1,0", "line 3, column 1"),
        ("x,y,c\n1,#DIV/0!,0\n1,0,0", "line 2, column 2"),
        ("name,x,c\na,1,0\n#REF!,1,2", "line 3, column 1"),
        ("x,y,c\none,two,2\n0,1,0", "line 2, column 1"),
        ("one,two,2\n0,1,0\n1,0,0", "line 1, column 1"),
        ("x,y,c\n(1),(1),(2)\n0,1,0", "line 2, column 1"),
        ("x,y,c\n(1),(1),(1)\n0,1,0", "line 2, column 1"),
        ("x,slope,constant\n1,abc,3", "line 2, column 2"),
        ("x,y,c\n$1,$2,$3\n0,1,0", "line 2, column 1"),
        ("x,y,c\n1,,\n0,1,0", "line 2, column 2"),
        ("1;2;3\n0,1,0\n1,0,0", "line 1, column 1"),
        ("x,y,c\n2\u00b2,\u00b3,\u2082\n0,1,0", "line 2, column 1.*U\\+00B2"),
        ("x,y,c\n\u00ad1,0,0\n0,1,0", "line 2, column 1.*U\\+00AD"),
        ("x,y,c\n1\u200b2,0,0\n0,1,0", "line 2, column 1"),
        ("x,y,c\n1,O,0\n0,l,0", "line 2, column 2"),
        ("x,cost,c\n1,5%,0\n0,6%,0", "line 2, column 2"),
        ("x;y;constant\n1;0;1.250\n0,5;1;2", "line 2, column 3.*decimals or thousands"),
        ("x;c\n1.250;1.000.000", "decimals or thousands"),
        ("1,000,2\n2,000,3", "line 1, column 2.*1,000"),
        ("x,c\n1,2\n1,5,2", "line 2, column 3.*missing"),
        ("name,x,c\na,1,2\nb,3,4\nTotal,4,6", "line 4.*sum up"),
        ("name,x,c\na,1,2\nb,3,4\nOverall total,4,6", "line 4.*sum up"),
        ("hours;fee;c\n1;EUR 5;0\n0;EUR 7;1", "line 2, column 2"),
        ("fee;hours;c\nR$ 5;1;0\nR$ 7;0;1", "line 2, column 1"),
        ("hours;fee;c\n1;SEK 5;0\n0;SEK 7;1", "line 2, column 2"),
        ("x,weight,c\n1,=A2*2,0\n3,=A3*2,1", "line 2, column 2"),
        ("x,weight,c\n1,tensor(2.),0\n3,tensor(-1.),1", "line 2, column 2"),
        ("x,member,c\n1,True,0\n0,False,1", "line 2, column 2"),
        ("x,y,c\n - , - ,(1)\n1,0,0", "line 2, column 1"),
        ("x,y,c\n $- , $- , $- \n1,0,0", "line 2, column 1"),
        ("x,y,c\nsqrt(2),-sqrt(2),pi\n1,0,0", "line 2, column 1"),
        ("name,x,y,c\nfloor,-,-,1\nup,1,0,0", "line 2, column 2"),
        ("name,x,c\n#old,1,2\nnew,3,4", "line 2.*start a comment"),
        ("id,iq,c\n0,1,5\n2,0,7\n1,3,0", "column 1 'id' may number the rows"),
        ("bias (V),temp,c\n1,3,5", "column 1.*or column 3 'c' may be the constant"),
        ("# Offset model fit\n1,0,5\n0,2,7", "line 1 may be a remark"),
        ("bias,x,constant\n1,2,3", "column 1 'bias' or column 3 'constant'"),
        ("a,b,cost\n1,2,low\n3,4,high", "column 3.*where the constant belongs"),
        (",x,c\n0.5,1,2\n1,3,4", "column 1.*no name"),
        ("x,y,c\nm,s,kg\n2,-1,5", "line 2, column 1: 'm'"),
        (",x,y,c\nunit,m,s,kg\na,2,-1,5", "line 2, column 2"),
        ("x,y,c,note\nm,s,kg,\n2,-1,5,", "line 2, column 1"),
        ("x,y,c\n,s,kg\n2,-1,5", "line 2, column 1"),
        ("x,y,c\n#1,2,3\n2,-1,5", "line 2, column 1.*comment"),
        ("nan,nan,nan\n1,2,3", "one name"),
        ("5%,6%,7%\n1,2,3\n4,5,7", "line 1, column 1"),
        ("x,y,c\n1,2,3,4", "column 4.*no name"),
        ("x,y,c\n1,2\n3,4", "line 2, column 3.*missing"),
        ("x,x,c\n1,5,2", "one name"),
        ("1\n2", "one column"),
        ("x,y,c", "no row of numbers"),
        ("# variables: y,x\n1,2,3", "line 1.*\n.*--vars"),
    ],
)
def test_refused_with_the_place(text, words):
    with pytest.raises(InputError, match=words):
        read_table(text)


@pytest.mark.parametrize(
    ("text", "words", "settled"),
    [
        ("x;y;c\n1.250;0;0", "decimals or thousands.\n.*1.2500 or 1250", "x;y;c\n1.2500;0;0"),
        ("x\tc\n1.250\t0", "decimals or thousands", "x,c\n1.250,0"),
        ("x;c\n1,250;0", "decimals or thousands", "x;c\n1,250;0,5"),
        ("x1,x2,x3\n1,2,3", "'x3' may be.*\n.*--no-constant, or --interpolate", "x1,x2,c\n1,2,3"),
        ("# x1,x2,x3\n1,2,3", "--no-constant", "# x1,x2,constant\n1,2,3"),
        ("b,x,y\n1,5,2", "'y' may be the constant", "constant,x,y\n1,5,2"),
        ("X,x,c\n1,5,2\n2,3,4", "number the rows", "X,x,c\n1.0,5,2\n2,3,4"),
        ("0,5,2\n1,3,4\n2,0,0", "number the rows", "x,y,c\n0,5,2\n1,3,4\n2,0,0"),
        ("id,x,c\n17,5,2\n4,3,4", "number the rows", "#,x,c\n17,5,2\n4,3,4"),
        ("name,0,1\na,2,5\nb,3,7", "line 1 may number the columns", "name,x,c\na,2,5\nb,3,7"),
        ('"x" "c"\n"1" 2 5\n"2" 0 7', "column 3.*no name", '"#" "x" "c"\n"1" 2 5\n"2" 0 7'),
        ("part,x,c\np 1,2,5\np 2,0,7", "line 2, column 1", "label,x,c\np 1,2,5\np 2,0,7"),
        ("0,1\n2,5\n3,7", "number the columns", "x,c\n0,1\n2,5\n3,7"),
        ("1,5\n2,3\n3,0\n6,8", "line 4 may be the total", "6,8\n1,5\n2,3\n3,0"),
        ("a\\b,1,2\n1,2,3\n2,4,5", "--interpolate", "7,1,2\n1,2,3\n2,4,5"),
    ],
)
def test_a_second_reading_is_refused_and_its_remedy_works(text, words, settled):
    with pytest.raises(InputError, match=words):
        read_table(text)
    assert read_table(settled).meaning.outputs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,0,0\n0,1,0\n0,0,0\n1,1,0", "max(x, y, 0, x + y)"),
        ("0,0\n1,-1\n2,-4\n3,-9", "max(0, x - 1, 2x - 4, 3x - 9)"),
        ("id,iq,c\n0,1,5\n0,2,7", "max(y + 5, 2y + 7) + 0x"),
    ],
)
def test_ordinary_patterns_are_data(text, expected):
    assert read_table(text).meaning.gates == Function.parse(expected).gates


@given(
    st.lists(st.tuples(*[st.integers(-9, 9)] * 3), min_size=1, max_size=5),
    st.sampled_from(",;\t| "),
    st.sampled_from(["", "Costs\n", "# by hand\n\n"]),
    st.sampled_from([None, "index", "name"]),
    st.booleans(),
)
def test_what_programs_add_changes_nothing(rows, separator, top, extra, has_decimal_commas):
    mark = "," if has_decimal_commas else "."
    cells = [["x", "y", "c"], *([f"{n}{mark}0" for n in row] for row in rows)]
    if extra:
        firsts = [f"p{at}" if extra == "name" else at for at in range(len(rows))]
        heading = "name" if extra == "name" else "Unnamed: 0"
        cells = [[first, *row] for first, row in zip([heading, *firsts], cells, strict=True)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(cells)
    expected = Function.from_pieces([row[:2] for row in rows], [row[2] for row in rows])
    try:
        found = read_table(top + text.getvalue()).meaning
    except InputError as error:
        assert "may be the total" in str(error)
    else:
        assert (found.gates, found.outputs) == (expected.gates, expected.outputs)


@given(st.lists(st.lists(st.sampled_from([*'01x#-" ', "", "bias", "id"]), max_size=4), max_size=4))
def test_any_table_is_read_or_refused(rows):
    try:
        assert read_table("\n".join(map(",".join, rows))).meaning.outputs
    except InputError as error:
        assert len(str(error).splitlines()) <= 2


def test_dashes_in_the_first_row():
    table = read_table("x,y,constant\n\u20131,\u20131,2\n0,1,0\n1,0,0\n")
    assert table.meaning.gates == Function.parse("max(2 - x - y, y, x)").gates


def test_every_command_says_how_it_read_a_table(run):
    Path("knots.csv").write_text("x,b\n0,0\n1,2\n2,1\n3,3\n")
    said = run("compile knots.csv --out a.onnx --json").json["table_reading"]
    assert "maximum of 4 pieces" in said and "the constant is column 2 'b'" in said
    assert said in run("compile knots.csv").text
    assert "minimum of 4 pieces" in run("compile knots.csv --min").text
    assert run("compile x --json").json["table_reading"] is None
    assert said in run("verify a.onnx --against knots.csv --samples 5").text
    Path("cone.csv").write_text("1,0,0\n0,1,0\n")
    assert "2 pieces" in run("geometry newton cone.csv").text


def test_a_table_without_a_constant():
    table = read_table("x1,x2,x3\n1,2,3\n3,2,1", has_constant=False)
    assert table.is_named and table.meaning.evaluate_exact([0, 0, 2]) == (6,)
    assert not read_table("# exported from box1\n1,0,0\n0,1,0").is_named
    with pytest.raises(InputError, match="Leave out --no-constant"):
        read_table("x,constant\n1,2", has_constant=False)


@pytest.mark.parametrize(
    "text",
    [
        "x1,x2,c\n1.5,-2,0.25\n0,1,3\n",
        "\ufeffMy pieces;;\r\n\r\nx1;x2;c\r\n1,5;-2;0,25\r\n;;\r\n0;1;3",
        "Export 2026\n1.5\t-2\t1/4\n0\t1\t3\n",
        '"1,5", "-2", "0,25"\n"0", "1", "3"\n',
        "# a remark\n  1.5  -2  2.5e-1\n  0  1  3\n",
        "1.5, -2, 0.25,\n0, 1, 3,\n",
        "sep=;\n;1,5;-2;0,25\n;0;1;3\n",
    ],
)
def test_tables_as_users_save_them(text):
    function = read_table(text).meaning
    assert function.variables == ("x1", "x2")
    assert function.gates == (({0: 1.5, 1: -2, -1: 0.25}, {1: 1, -1: 3}),)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2,3\n1,2\n", "line 2, column 3.*missing"),
        ("1,2o,3\n1,2,3\n", "line 1, column 2.*'2o'"),
        ("1\t1,000\n2\t3\n", "decimals or thousands"),
        ("1.5;1,000\n2;3\n", "decimals or thousands"),
        ("x,y,c\n#N/A,2,3\n4,5,6\n", "line 2, column 1.*#N/A"),
        ("x,y,c\nnan,nan,1\n4,5,6\n", "line 2, column 1.*nan"),
    ],
)
def test_bad_tables(text, words):
    with pytest.raises(InputError, match=words):
        read_table(text)
