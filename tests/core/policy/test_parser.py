import pytest

from ebbing import EbbingError, Store
from ebbing.policy.parser import policy_text
from support.policies import edited, policy_file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text, file = edited("regulated", ("whoever", "Zoë, who")), tmp_path / "policy.toml"
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert policy_text(file) == text


@pytest.mark.parametrize(
    ("raw", "message"),
    [(b"", "empty"), (b"#" * 100_001, "larger than the limit"), ('owner = "Zoë"'.encode("cp1252"), "not UTF-8")],
    ids=["empty", "oversized", "legacy encoding"],
)
def test_an_unreadable_file_is_refused_with_the_cause(tmp_path, raw, message):
    (tmp_path / "policy.toml").write_bytes(raw)
    with pytest.raises(EbbingError, match=message):
        policy_text(tmp_path / "policy.toml")


def test_no_store_is_made_under_a_misspelt_or_unsound_policy(tmp_path, path):
    unsound = policy_file(tmp_path, "regulated", ("expires_after_days = 90\n", ""))
    for policy, message in (
        ("regulatd", "presets are assistant, regulated, forgetful"),
        (unsound, "no expires"),
        (7, "TOML"),
    ):
        with pytest.raises(EbbingError, match=message):
            Store.open(path, policy=policy)
    assert not path.exists()
