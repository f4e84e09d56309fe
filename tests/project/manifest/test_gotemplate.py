import pytest

from lzcres_cli.project.manifest.gotemplate import actions


@pytest.mark.parametrize(
    ("text", "keyword", "pipeline", "has_output"),
    [
        ("{{.U.a}}", "", ".U.a", True),
        ("{{- else if .U.a -}}", "else", "if .U.a", False),
        ("{{ if(.U.a) }}", "if", "(.U.a)", False),
        ("{{ endless }}", "", "endless", True),
        ("{{-3}}", "", "-3", True),
        ('{{ "}}" }}', "", '"}}"', True),
        ("{{- /* }} */ -}}", "", "/* }} */", False),
        ("{{ $a := 1 }}", "", "$a := 1", False),
    ],
)
def test_the_parts_of_an_action(text, keyword, pipeline, has_output):
    (action,) = actions(f"a: {text}\n")
    assert (action.start, action.end) == (3, 3 + len(text))
    assert (action.keyword, action.pipeline, action.has_output) == (keyword, pipeline, has_output)


def test_scanning_stops_at_an_action_that_is_not_closed():
    assert [action.pipeline for action in actions('{{ 1 }} {{ "2 }}\n{{ 3 }}')] == ["1"]
