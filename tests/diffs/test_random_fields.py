import pytest

from argoplan.resolve.random_fields import RandomFields

DRAWS = ["k3Jd8sLq", "Zp01xWvB", "7hTnE4ca", "Qm9yRu2F"]


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        pytest.param("{}", "{}", False, id="random on both sides"),
        pytest.param("a={} b=1", "a={} b=1", False, id="inside a line"),
        pytest.param("a={} b=1", "a={} b=2", True, id="an edit beside it"),
        pytest.param("{0} level=1 {0}", "{0} level=2 {0}", True, id="an edit between two"),
        pytest.param("v1{}", "v2{}", True, id="an edit in the same word"),
        pytest.param("{}", "{0}{0}", True, id="another length"),
        pytest.param("{}", "fixed", True, id="random on one side"),
    ],
)
def test_only_what_is_random_is_left_out(old, new, differs):
    renders = [form.format(draw) for form, draw in zip((old, old, new, new), DRAWS, strict=True)]
    assert RandomFields().leave_out(*renders) == renders[2 if differs else 0]


def test_an_edited_line_of_a_file_survives_a_random_one():
    renders = [f"seed = {draw}\nlevel = {level}\n" for draw, level in zip(DRAWS, "1122", strict=True)]
    fields = RandomFields()
    assert (fields.leave_out(*renders), fields.count) == (f"seed = {DRAWS[0]}\nlevel = 2\n", 1)


def test_a_date_from_an_older_render_is_no_change():
    assert RandomFields().leave_out("01-01", "01-02", "01-02", "01-02") == "01-01"


def test_random_names_are_paired():
    renders = [{f"job-{draw}": {"size": size}} for draw, size in zip(DRAWS, (1, 1, 2, 2), strict=True)]
    assert RandomFields().leave_out(*renders) == {f"job-{DRAWS[0]}": {"size": 2}}


@pytest.mark.parametrize("user", ["admin", "guest"])
def test_a_dot_that_two_bcrypt_hashes_share_is_not_stable(user):
    hashes = [f"$2a$10${(draw * 7)[:52]}{last}" for draw, last in zip(DRAWS, "..Cq", strict=True)]
    renders = [f"{name}:{each}" for name, each in zip(("admin", "admin", user, user), hashes, strict=True)]
    assert RandomFields().leave_out(*renders) == renders[0 if user == "admin" else 2]
