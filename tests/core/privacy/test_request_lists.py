from datetime import date

import pytest

from ebbing import EbbingError
from ebbing.privacy import register
from ebbing.privacy.request_lists import read_requests

TODAY = date(2026, 3, 2)
CLEAN = """reference,type,name,email,phone,received
R-1,erasure,Zoë Müller,zoe@example.com,+44 20 7946 0958,2026-02-03
R-2,access,"Ruiz, Ana",,,2026-02-25
"""


def read(tmp_path, content, day_first=None, encoding=None):
    (file := tmp_path / "requests.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_requests(file, TODAY, day_first, encoding).requests


def test_a_clean_file(tmp_path):
    assert [(r.reference, r.kind, r.names, str(r.received)) for r in read(tmp_path, CLEAN)] == [
        ("R-1", "erasure", ("Zoë Müller", "zoe@example.com", "+44 20 7946 0958"), "2026-02-03"),
        ("R-2", "access", ("Ana Ruiz", "Ruiz, Ana"), "2026-02-25"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spreadsheet_s_file_reads_the_same(tmp_path, encoding):
    saved = (
        "Privacy requests, Q1;;;;;\r\n;;;;;\r\n"
        "Ticket ID;Request Type;Data Subject;E-Mail;Phone Number;Date received (UTC)\r\n"
        "R-1;Right to be forgotten; Zoë  Müller ;zoe@example.com;'+44 20 7946 0958;03/02/2026\r\n;;;;;\r\n"
        "R-2;DSAR;Ruiz, Ana;n/a;-;25/02/2026 14:30\r\n"
    )
    assert read(tmp_path, saved.encode(encoding), encoding=encoding) == read(tmp_path, CLEAN)


def test_an_ambiguous_date_is_never_guessed(tmp_path):
    content = "type,name,received\naccess,Ana,01/02/2026\n"
    with pytest.raises(EbbingError, match=r"Line 2: .* day or the month first"):
        read(tmp_path, content)
    assert [read(tmp_path, content, first)[0].received for first in (True, False)] == [
        date(2026, 2, 1),
        date(2026, 1, 2),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("type,name\naccess,Ana\n", "no column headed received"),
        ("type,name,received\ncomplaint,Ana,2026-02-01\n", "Line 2: The type 'complaint'"),
        ("type,name,received\naccess and erasure,Ana,2026-02-01\n", "Line 2: The type"),
        ("type,name,phone,received\naccess,Ana,4.47701E+11,2026-02-01\n", "Line 2: A spreadsheet has rounded"),
        ("type,name,received,closed\naccess,Ana,2026-02-01,2026-01-01\n", "Line 2: The date closed"),
        ("type,name,received\naccess,,2026-02-01\n", "Line 2: A request needs"),
        ("type,name,received\naccess,Ana,2027-02-01\n", "in the future"),
        ("type,name,received\naccess,Ana,\n", "Line 2: '' is not a date"),
        ("type,name,received\naccess,Ruiz, Ana,2026-02-01\n", "Line 2 has 4 values"),
    ],
)
def test_a_flaw_names_its_line(tmp_path, content, message):
    with pytest.raises(EbbingError, match=message):
        read(tmp_path, content)


def test_a_second_import_adds_nothing_even_after_the_names_are_erased(engine, agent, reviewer, tmp_path):
    agent.remember("Ana Ruiz has asthma")
    drafts = read(
        tmp_path,
        "type,first name,last name,received,status\nerase,Ana,Ruiz,2026-02-01,\nerase,Kit,Moss,2026-01-01,Done\n",
    )
    assert [(r.names, r.status) for r in register.enter_requests(engine, "dana", drafts)] == [
        (("Ana Ruiz",), "open"),
        ((), "closed"),
    ]
    reviewer.erase(subject="Ana Ruiz")
    assert register.enter_requests(engine, "dana", drafts) == []


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("Ruiz, Ana", ("Ana Ruiz", "Ruiz, Ana")),
        ("Dr. Ana Ruiz", ("Ana Ruiz",)),
        ("Mrs Ruiz", ("Mrs Ruiz",)),
        ("Ben Okafor, Jr.", ("Ben Okafor, Jr.",)),
    ],
)
def test_a_name_is_entered_as_memories_would_have_it(tmp_path, written, names):
    (file := tmp_path / "list.csv").write_text(f'type,name,received\nerasure,"{written}",2026-01-05\n')
    assert read_requests(file, TODAY).requests[0].names == names


def test_a_surname_that_looks_like_a_blank_is_kept(tmp_path):
    content = "type,first name,surname,received\nerasure,Min,Na,2026-02-13\nerasure,Cher,NA,2026-02-13\n"
    assert [request.names for request in read(tmp_path, content)] == [("Min Na",), ("Cher",)]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Ayşe Doğan", "windows-1254"), ("Zoë Müller", "cp1252"), ("Łucja Żak", "cp1250"), ("山田 花子", "shift_jis")],
)
def test_another_encoding_is_named_and_never_guessed(tmp_path, name, encoding):
    content = f"type,name,received\nerasure,{name},2026-02-01\n".encode(encoding)
    with pytest.raises(EbbingError, match=r"Line 2 is not UTF-8 text.*--encoding"):
        read(tmp_path, content)
    assert read(tmp_path, content, encoding=encoding)[0].names == (name,)


@pytest.mark.parametrize("encoding", ["klingon", "base64", "idna", "a\0"])
def test_an_unusable_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(EbbingError, match="is not an encoding"):
        read(tmp_path, CLEAN, encoding=encoding)


def test_a_helpdesk_s_columns_are_read_or_named(tmp_path):
    (file := tmp_path / "list.csv").write_text(
        "Type,Name,Received,Mobile number,Work email,Username,User ID,Assigned to,"
        "Assignee email,Email (handler),Email verified,Spare,Date closed\n"
        "Rectification,Ana Ruiz,2026-02-01,07700 900123,ana@example.com,aruiz7,U-4471,Dana,"
        "dana@example.com,dana@example.com,yes,,2026-02-20\n"
    )
    (request,), unused = read_requests(file, TODAY)
    assert request.names == ("Ana Ruiz", "07700 900123", "ana@example.com", "aruiz7", "U-4471")
    assert (request.kind, request.assignee, request.status) == ("rectification", "Dana", "closed")
    assert request.closed == date(2026, 2, 20)
    assert unused == ["Assignee email", "Email (handler)", "Email verified"]


@pytest.mark.parametrize(
    ("written", "kind"),
    [
        ("Data subject access", "access"),
        ("Copy of my data", "access"),
        ("Data portability (export)", "portability"),
        ("Art. 20", "portability"),
        ("Right to object", "objection"),
        ("Marketing opt-out", "objection"),
        ("Correction", "rectification"),
        ("Article 16", "rectification"),
    ],
)
def test_a_type_is_read_as_people_write_it(tmp_path, written, kind):
    assert read(tmp_path, f"type,name,received\n{written},Ana,2026-02-01\n")[0].kind == kind
