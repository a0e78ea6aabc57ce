import pytest

import fourfold as ff
from fourfold.core.saving import replacing, require_writable


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "report.json"
    target.write_text("old")

    def fail_halfway():
        with replacing(target) as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(ff.InputError, match="No space left"):
        fail_halfway()
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_the_input_is_recognised_under_another_name(tmp_path, link):
    data, alias = tmp_path / "data.csv", tmp_path / "alias.csv"
    data.write_text("kept")
    getattr(alias, link)(data)
    with pytest.raises(ff.InputError, match="overwrite the input"), replacing(alias, inputs=[data]):
        pass
    assert data.read_text() == "kept"


def test_a_tilde_is_the_home_folder_as_it_is_in_reading(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    with replacing("~/data.csv") as scratch:
        scratch.write_text("kept")
    with pytest.raises(ff.InputError, match="overwrite the input"):
        require_writable(tmp_path / "data.csv", inputs=["~/data.csv"])
