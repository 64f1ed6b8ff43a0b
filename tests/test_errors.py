"""The catalogue of messages, against the code that uses it."""

import ast
import pickle
import re
from pathlib import Path

import pytest

import ols_native as ols
from ols_native.cli.main import main
from ols_native.errors import message, templates, with_flags

SOURCES = [ast.parse(path.read_text()) for path in Path(ols.__file__).parent.rglob("*.py")]
NODES = [node for tree in SOURCES for node in ast.walk(tree)]
FROM_THE_CORE = {
    "no_residual_df",
    "constant_response",
    "exact_fit",
    "nearly_dependent",
    "tiny_residuals",
}


def test_every_message_is_used():
    written = {node.value for node in NODES if isinstance(node, ast.Constant)}
    assert templates().keys() - written == FROM_THE_CORE


def test_every_call_names_a_message_and_gives_its_fields():
    checked = 0
    for call in (node for node in NODES if isinstance(node, ast.Call)):
        if not re.fullmatch(r"message|\w+Error\.of", ast.unparse(call.func)):
            continue
        first, given = call.args[0], {keyword.arg for keyword in call.keywords}
        for code in [first.body, first.orelse] if isinstance(first, ast.IfExp) else [first]:
            if isinstance(code, ast.Constant):
                needed = set(re.findall(r"\{(\w+)", templates()[code.value]))
                assert needed <= given or None in given, code.value
                checked += 1
    assert checked > 150


def test_no_error_is_worded_elsewhere():
    for call in (node for node in NODES if isinstance(node, ast.Call)):
        if re.fullmatch(r"(Ols|Data|Formula|NotAvailable)Error", ast.unparse(call.func)):
            assert not isinstance(call.args[0], ast.Constant | ast.JoinedStr), ast.unparse(call)


def test_every_option_in_a_message_is_a_flag(capsys):
    with pytest.raises(SystemExit):
        main(["fit", "--help"])
    flags = set(re.findall(r"--([\w-]+)", capsys.readouterr().out))
    assert {
        name.replace("_", "-") for name in re.findall(r"<<(\w+)", " ".join(templates().values()))
    } <= flags


def test_an_error_carries_its_code_and_options(tmp_path):
    (path := tmp_path / "s.csv").write_text("y,g\n1,NA\n2,EU\n")
    with pytest.raises(ols.DataError) as caught:
        ols.lm("y ~ g", path)
    sent = pickle.loads(pickle.dumps(caught.value))
    assert (sent.message.code, sent.message.options) == ("ambiguous_na", ["na_values"])
    assert "Pass na_values=['NA'] if" in str(sent)
    assert "Pass --na-values 'NA' if" in with_flags(sent.message)
    assert ols.DataError("Mine.").message == "Mine."


def test_users_text_is_never_taken_for_markup():
    text = message(
        "codes_for_no_answer",
        name="cov='HC1' <<sep>> {name}",
        labels=[],
        coding=[],
        advice=["a, b", "[[c]]"],
    )
    assert "cov='HC1' <<sep>> {name}" in with_flags(text)
    assert "--na-values 'a, b' --na-values '[[c]]' if" in with_flags(text)
