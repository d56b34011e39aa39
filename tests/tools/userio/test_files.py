import pytest

from nvbrick_tools.userio.files import draft_of


def test_a_draft_replaces_its_target_only_when_it_is_finished(tmp_path):
    target = tmp_path / "plot.svg"
    target.write_text("old")
    with draft_of(target) as draft:
        draft.write_text("new")
        assert (draft.suffix, target.read_text()) == (".svg", "old")
    assert target.read_text() == "new"
    assert not draft.exists()


def test_a_draft_that_is_interrupted_leaves_its_target_alone(tmp_path):
    target = tmp_path / "results.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), draft_of(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "old"
    assert not draft.exists()
