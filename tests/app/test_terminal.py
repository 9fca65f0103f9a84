from ebbing_app.terminal import print_table


def test_columns_line_up_whatever_the_script(capsys):
    assert print_table(("SCOPE", "TEXT"), [("设备清单", "two\nlines"), ("café", "\x1b[2J")]) == 2
    assert capsys.readouterr().out == "SCOPE     TEXT\n设备清单  two ↵ lines\ncafé      ⟦U+001B⟧[2J\n"


def test_no_rows_print_no_headings(capsys):
    assert (print_table(("ID", "TEXT"), []), capsys.readouterr().out) == (0, "")
