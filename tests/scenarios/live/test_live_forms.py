from contextlib import suppress
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swaysim
from swaysim.scenarios.interventions.base import INTERVENTIONS
from swaysim.scenarios.live.forms import FieldError, checked, form, read_form

KINDS = [kind for kind, made in INTERVENTIONS.items() if made.__module__.startswith("swaysim.")]


def submit(session, kind, texts):
    keys = read_form(kind, texts)
    return session.add(keys.pop("kind"), **keys)


@pytest.mark.parametrize("kind", KINDS)
def test_each_form_offers_every_key_and_works_as_it_opens(session, kind):
    fields = form(INTERVENTIONS[kind])
    offered = {field.key.partition(".")[0] for field in fields}
    assert set(INTERVENTIONS[kind].model_fields) - offered <= {"kind", "camp", "ramp"}
    assert all(field.help for field in fields)
    session.seek(2)
    texts = {field.key: field.initial for field in fields} | {"rule.values": "beta = 0"}
    assert submit(session, kind, texts).start == 2
    session.seek(5)
    effects = session.effects()
    assert effects[effects["step"] > 2]["effect"].any()


def test_a_plugin_gets_a_form_from_its_schema(session):
    class FlipEveryone(swaysim.Intervention):
        kind: Literal["flip_everyone"] = "flip_everyone"
        really: bool

        def act(self, course):
            course.world.flip(course.audience(self.really))

    (own,) = (field for field in form(FlipEveryone) if field.section == "what")
    assert (own.key, own.type, own.required) == ("really", "flag", True)
    submit(session, "flip_everyone", {"really": "true"})
    session.seek(1)
    assert "lowers" in session.sentence or "raises" in session.sentence


def test_typed_text_is_read_as_a_scenario_file_would_be():
    texts = {
        "share": " .05 ",
        "spin": "−1",
        "start": "7",
        "end": "2019-03-05",
        "name": "12",
        "control": "true",
        "targets.ids": "007, 1e3 @Ann",
        "targets.opinion": "[-1, 2.5]",
        "when.above": "0.2",
        "links": "",
    }
    made = checked(read_form("bot_influx", texts))
    assert (made.share, made.spin, made.start, made.end) == (0.05, -1, 7, "2019-03-05")
    assert (made.name, made.control, made.links, made.when.above) == ("12", True, 5, 0.2)
    assert (made.targets.ids, made.targets.opinion) == (("007", "1e3", "@Ann"), (-1, 2.5))


@pytest.mark.parametrize(
    ("kind", "texts", "field"),
    [
        ("bot_influx", {"share": "5%", "spin": "1"}, "share"),
        ("bot_influx", {"share": "0,05", "spin": "1"}, "share"),
        ("bot_influx", {"share": "0.1"}, "spin"),
        ("bot_influx", {"share": "0.1", "count": "3", "spin": "1"}, "share"),
        ("bot_influx", {"share": "0.1", "spin": "1", "x": "-2"}, "x"),
        ("campaign", {"field": "nan"}, "field"),
        ("shock", {"share": "0.1", "start": "40"}, "start"),
        ("shock", {"share": "0.1", "start": "next week"}, "start"),
        ("shock", {"share": "0.1", "end": "1999-01-01"}, "end"),
        ("shock", {"share": "0.1", "start": "5", "end": "3"}, "end"),
        ("shock", {"share": "0.1", "targets.share": "2"}, "targets.share"),
        ("shock", {"share": "0.1", "targets.opinion": "2, 1"}, "targets.opinion"),
        ("shock", {"share": "0.1", "targets.opinion": "2"}, "targets.opinion"),
        ("shock", {"share": "0.1", "targets.ids": "nobody"}, "targets.ids"),
        ("shock", {"share": "0.1", "when.metric": "flip_rate"}, "when.above"),
        ("shock", {"share": "0.1", "control": "true"}, "control"),
        ("rule_change", {}, "rule.values"),
        ("rule_change", {"rule.values": "beta 2"}, "rule.values"),
        ("rule_change", {"rule.values": "bta = 2"}, "rule.values"),
        ("rule_change", {"rule.values": 'fit = "folder"'}, "rule.values"),
    ],
)
def test_a_bad_value_is_laid_at_its_field(session, kind, texts, field):
    with pytest.raises(FieldError) as refusal:
        submit(session, kind, texts)
    assert refusal.value.field == field


def test_a_form_cannot_name_a_file():
    texts = {"share": "0.1", "targets.file": "ids.txt", "rule.fit": "fit", "targets": "{file='a'}"}
    assert read_form("shock", texts) == {"kind": "shock", "share": 0.1}
    assert read_form("rule_change", texts) == {"kind": "rule_change"}


TEXTS = st.sampled_from(
    ["", "0", "1", "-1", "3", "0.5", "1e99", "inf", "true", "[1]", "{a=1}", "é"]
)


@settings(max_examples=60)
@given(data=st.data(), kind=st.sampled_from(KINDS))
def test_any_typing_gives_an_intervention_or_a_plain_refusal(open_session, data, kind):
    session, fields = open_session(), form(INTERVENTIONS[kind])
    typed = data.draw(st.dictionaries(st.sampled_from([f.key for f in fields]), TEXTS, max_size=3))
    with suppress(swaysim.SwaysimError):
        submit(session, kind, {field.key: field.initial for field in fields} | typed)
    session.seek(4)
    assert session.step == 4
