from ebbing import home as home_folder


def test_a_sharing_violation_is_waited_out(monkeypatch):
    monkeypatch.setattr(home_folder, "_SHARING_PAUSES", (0, 0))
    refusals = [PermissionError(), PermissionError()]

    def act():
        if refusals:
            raise refusals.pop()
        return "read"

    assert home_folder.retry_if_in_use(act) == "read"
