"""A date or a time that a Python caller passes as text gets a message that names the class."""

import pytest

import rulegen
from tests.helpers import import_file


@pytest.mark.parametrize(
    ("type", "text"), [("date", "2012-06-01"), ("time", "09:30"), ("datetime", "June 2012")]
)
def test_the_message_names_the_class(tmp_path, type, text):
    spec = {
        "attributes": {"start": type, "visits": {"items": {"fields": {"end": type}}}},
        "decisions": {"late": "count(visits[end > start])"},
    }
    files = rulegen.build(spec, out=tmp_path, name="clinic", targets=["python"]).files
    model = rulegen.train(spec)
    start = model.by_name["start"].generate_example(model.by_name["start"].domain)
    records = {
        "start": {"start": text, "visits": []},
        "visits[0].end": {"start": start, "visits": [{"end": text}]},
    }
    for classify in (model.classify, import_file(files[0]).classify):
        for path, record in records.items():
            with pytest.raises(ValueError) as error:
                classify(record)
            assert str(error.value) == f"{path} must be a datetime.{type}, not {text!r}"
