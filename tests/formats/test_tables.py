"""No row or column of a table is dropped or reinterpreted in silence."""

from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relumax import Function, InputError
from relumax.formats.text.grid import read_grid
from relumax.formats.text.table import read_table

RIGHT = Function.parse("max(2x - y + 5, 3y + 7)")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "x,y,constant\n2,-1,5\n0,3,7",
            "column 3 'constant'; the header is line 1; skipped nothing",
        ),
        ("(Intercept),x,y\n5,2,-1\n7,0,3", "constant is column 1"),
        ("x,Bias (m),y\n2,5,-1\n0,7,3", "constant is column 2"),
        ("\u0441onst,x,y\n5,2,-1\n7,0,3", "constant is column 1"),
        ("# constant x y\n5 2 -1\n7 0 3", "constant is column 1"),
        ("```csv\nx,y,c\n2,-1,5\n0,3,7\n```", "lines 1, 5"),
        ("x,y,c\n(m),(10^3 s),(1)\n2,-1,5\n0,3,7", "line 2 (units"),
        ("Offset,table\nx,y,c\n2,-1,5\n#TODO, more\n0,3,7", "line 4 (comment), line 1 (title)"),
        ("x y c\n2 -1,0 5\n0 3,0 7", "commas mark decimals"),
        ("x,y,1\n2,-1,5\n0,3,7", "header is line 1"),
        ("x,y,c\n2,\u20131,5\n0,3,7", "2 pieces"),
        ("x,y,c\n\u200b2,\u200e\u22121,\uff15\n\u0660,3\u00a0,7", "2 pieces"),
        (",x,y,c\n0,2,-1,5\n1,0,3,7", "column 1 (row numbers)"),
        (",x,y,c\n9,2,-1,5\n4,0,3,7", "column 1 (row numbers)"),
        (",Unnamed: 0,x,y,c\n0,0,2,-1,5\n1,1,0,3,7", "column 2 'Unnamed: 0' (row numbers)"),
        ('"","x","y","c"\n"1",2,-1,5\n"2",0,3,7', "column 1 (row numbers)"),
        ('"x" "y" "c"\n"1" 2 -1 5\n"2" 0 3 7', "column 1 (row numbers)"),
        ("#,x,y,c\n1,2,-1,5\n2,0,3,7", "'#' (row numbers)"),
        ("No.,x,y,c\n1,2,-1,5\n2,0,3,7", "'No.' (row numbers)"),
        ("x,y,c,ID\n2,-1,5,17\n0,3,7,4", "'ID' (row numbers)"),
        ("No.,x,y,c\n3,2,-1,5\n1,0,3,7", "'No.' (row numbers)"),
        ("piece_id,x,y,c\n101,2,-1,5\n105,0,3,7", "'piece_id' (row numbers)"),
        ("name,x,y,c\n#1,2,-1,5\nfloor,0,3,7", "'name' (labels)"),
        ("name,x,y,c\n#1,2,-1,5\n# 2,0,3,7", "'name' (labels)"),
        ("x,y,c\n#1,2,3\n2,-1,5\n0,3,7", "line 2 (comment)"),
        ("# constant,x,y\n\n5,2,-1\n7,0,3", "constant is column 1"),
        ("# constant,x,y\n# fitted 2026\n5,2,-1\n7,0,3", "constant is column 1"),
        ("# constant x y\n5,2,-1\n7,0,3", "constant is column 1"),
        ("x,y,c\nm,s,1\n2,-1,5\n0,3,7", "line 2 (units"),
        ("x,y,c\n1/m,1/s,1\n2,-1,5\n0,3,7", "line 2 (units"),
        ("x,y,c\n\u20ac/kg,$,1000 \u20ac\n2,-1,5\n0,3,7", "line 2 (units"),
        ("x,y,c\nprice,weight,base\nEUR,kg,EUR\n2,-1,5\n0,3,7", "line 3 (units"),
        ("name,x,y,c\nup,2,-1,5\n2,0,3,7", "'name' (labels)"),
        ("name,x,y,c\noffset,2,-1,5\nbias,0,3,7", "'name' (labels)"),
        ("x,plant,y,c\n2,A 1,-1,5\n0,B 2,3,7", "'plant' (labels)"),
        ("x,y,bias,plant\n2,-1,5,old\n0,3,7,", "'plant' (labels)"),
        ("x,y,c,notes\n2,-1,5,\n0,3,7,", "'notes' (labels)"),
        ("Costs\nx,y,c\nm,1/s,[1]\n2,-1,5\n0,3,7", "line 1 (title), line 3 (units"),
        ('x,y,c\n2,-1,5\n# 9,"9,9\n####\n0,3,7', "lines 3, 4 (comments)"),
        ("| x | y | c |\n|---|---|---|\n| 2 | -1 | 5 |\n| 0 | 3 | 7 |", "line 2"),
        ("x;y;c\n2,0;-1;5\n0;3;7", "commas mark decimals"),
        ("# Variables: x,y\ny,x,c\n-1,2,5\n3,0,7", "line 1 (comment)"),
    ],
)
def test_read_as_meant_and_said(text, said):
    table = read_table(text)
    assert (table.function.variables, table.function.gates) == (RIGHT.variables, RIGHT.gates)
    assert said in table.reading


@pytest.mark.parametrize(
    "text",
    [",0,1,2\n0,2,-1,5\n1,0,3,7", "2020,2021,constant\n2,-1,5\n0,3,7", "a,2,-1,5\nb,0,3,7"],
)
def test_columns_without_names(text):
    assert read_table(text).function.gates == RIGHT.gates


@pytest.mark.parametrize(
    "top",
    [
        "Level 1,Level 2,constant",
        "price,index,constant",
        "iq,id,constant",
        "x_const,y,b",
        "Na,K,b",
        "inf,gdp,b",
        "10y,30y,c",
        "2026 Q1",
        "# constant comes last",
    ],
)
def test_odd_headings_and_titles_leave_the_data_whole(top):
    expected = Function.parse("max(x + 5, 2y + 7, 3x + y)")
    assert read_table(f"{top}\n1,0,5\n0,2,7\n3,1,0").function.gates == expected.gates


@pytest.mark.parametrize("text", [",0,1\n0,1.5,2.5\n1,3.5,4.5", "1,5 2,5\n3,5 4,5"])
def test_tables_of_one_variable(text):
    assert read_table(text).function.gates == Function.parse("max(1.5x + 2.5, 3.5x + 4.5)").gates


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("-1\u00bd", Fraction(-3, 2)),
        ("1\u20443", Fraction(1, 3)),
        ("1e\u22123", Fraction(1, 1000)),
        ("1,234.5", Fraction(2469, 2)),
        ("1.234,5", Fraction(2469, 2)),
        ("1\u202f234", 1234),
        ("1'234'000", 1234000),
        ("1.250", Fraction(5, 4)),
    ],
)
def test_numbers(cell, value):
    assert read_table(f"x\tc\n{cell}\t0").function.evaluate_exact([1]) == (value,)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y,constant\n1,0,0\n#####,1,0\n0,1,0", "line 3, column 1.*\n.*too narrow"),
        ("x,y,c\n###,###,###\n0,1,0", "line 2, column 1"),
        ("1 0 0\n#### 1 0\n0 1 0", "line 2, column 1"),
        ("x;y;c\n1;0;0\n#WERT!;1;0", "line 3, column 1"),
        ("x,y,c\n1,0,0\n#Ref,1,0", "line 3, column 1"),
        ("x,y,c\n1,#DIV/0!,0\n1,0,0", "line 2, column 2"),
        ("name,x,c\na,1,0\n#REF!,1,2", "line 3, column 1.*error"),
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
        ("1,000,2\n2,000,3", "line 1, column 2.*thousands"),
        ("x,c\n1,2\n1,5,2", "line 3 fills 3"),
        ("name,x,c\na,1,2\nb,3,4\nTotal,4,6", "line 4.*summary"),
        ("name,x,c\na,1,2\nb,3,4\nOverall total,4,6", "line 4.*summary"),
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
        ("name,x,c\n#old,1,2\nnew,3,4", "line 2.*label or start a comment"),
        ("id,iq,c\n0,1,5\n2,0,7\n1,3,0", "column 1 'id' may hold row numbers"),
        ("x,index,c\n5,1,5\n2,2,7\n1,3,0", "column 2 'index' may hold row numbers"),
        ("bias (V),temp,c\n1,3,5", "column 1.*or column 3 'c' may be the constant"),
        ("# Offset model fit\n1,0,5\n0,2,7", "line 1 may be a remark"),
        ("bias,x,constant\n1,2,3", "both name the constant"),
        ("x,y,cost\n1,2,low\n3,4,high", "column 3.*where the constant belongs"),
        (",x,c\n0.5,1,2\n1,3,4", "no heading"),
        ('x,c,name\n1,2,"a\n3,4,b\n5,6,c', "line 2.*quote"),
    ],
)
def test_refused_with_the_place(text, words):
    with pytest.raises(InputError, match=words):
        read_table(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("X,x,c\n1,5,2\n2,3,4\n3,0,0", "numbers the rows"),
        ("1,5\n2,3\n3,0\n6,8", "total"),
        ("0,1\n2,5\n3,7", "numbers the columns"),
        ("price,index,c\n1,3,5\n0,3,7", "numbers the rows"),
        ("b,x,y\n1,5,2", "If it is the constant"),
        ("x,x,c\n1,5,2", "headings repeat"),
        ("x;c\n1.250;2", "read as 1.25"),
    ],
)
def test_doubts_are_warnings(text, words):
    warnings = []
    read_table(text, warn=warnings.append)
    assert len(warnings) == 1 and words in warnings[0]


def test_variables_cannot_move_a_heading_to_another_column():
    with pytest.raises(InputError, match="column 1 'x' the name of column 2 'y'"):
        read_table("x,y,c\n1,2,3", ["y", "z"])


def test_a_grid_knows_nothing_of_pieces():
    grid = read_grid("Points\nid,x,value\n\n7,1,2\n8,3,4", lambda heading: False)
    assert [column.heading for column in grid.columns] == ["x", "value"]
    assert (grid.rows, grid.lines) == (((1, 2), (3, 4)), (4, 5))
    assert grid.skipped == ("line 1 (title)", "column 1 'id' (row numbers)")


@given(st.lists(st.lists(st.sampled_from([*'01x#-" ', "", "bias", "id"]), max_size=4), max_size=4))
def test_any_table_is_read_or_refused(rows):
    try:
        assert read_table("\n".join(map(",".join, rows))).function.outputs
    except InputError as error:
        assert len(str(error).splitlines()) <= 2


def test_dashes_in_the_first_row():
    table = read_table("x,y,constant\n\u20131,\u20131,2\n0,1,0\n1,0,0\n")
    assert table.function.gates == Function.parse("max(2 - x - y, y, x)").gates


def test_every_command_says_how_it_read_a_table(run):
    Path("knots.csv").write_text("x,y\n0,0\n1,2\n2,1\n3,3\n")
    said = run("compile knots.csv --out a.onnx --json").json["table_reading"]
    assert "maximum of 4 pieces" in said and "the constant is column 2 'y'" in said
    assert said in run("compile knots.csv").text
    assert "minimum of 4 pieces" in run("compile knots.csv --min").text
    assert run("compile x --json").json["table_reading"] is None
    assert said in run("verify a.onnx --against knots.csv --samples 5").err
    Path("cone.csv").write_text("1,0,0\n0,1,0\n")
    assert "2 pieces" in run("geometry newton cone.csv").err


def test_a_table_without_a_constant():
    table = read_table("x1,x2,x3\n1,2,3\n3,2,1", has_constant=False)
    assert table.is_named and table.function.evaluate_exact([0, 0, 2]) == (6,)
    assert not read_table("# exported from box1\n1,0,0\n0,1,0").is_named
