"""Every public call says what it takes and what it gives, and shows a call that fits its signature."""

import ast
import inspect
import re
import textwrap

import pytest

import seaglint

CALLS = {name: getattr(seaglint, name) for name in seaglint.__all__ if name.islower()}
CALLS |= {"model.predict": seaglint.Model.predict, "model.save": seaglint.Model.save}


@pytest.mark.parametrize("name", sorted(CALLS))
def test_a_docstring_has_every_parameter_the_result_and_an_example(name):
    signature, text = inspect.signature(CALLS[name]), inspect.getdoc(CALLS[name])
    described = re.findall(r"^    (\w+): ", text.partition("Args:")[2].partition("\n\n")[0], re.MULTILINE)
    assert sorted(described) == sorted(set(signature.parameters) - {"self"})
    assert ("Returns:" in text) == (signature.return_annotation is not None)
    example = ast.parse(textwrap.dedent(text.partition("Example:\n")[2]))
    calls = [node for node in ast.walk(example) if isinstance(node, ast.Call)]
    own = [call for call in calls if ast.unparse(call.func).removeprefix("seaglint.") == name]
    assert own
    for call in own:
        signature.bind(*["self"] * ("." in name), *call.args, **{one.arg: one for one in call.keywords})
