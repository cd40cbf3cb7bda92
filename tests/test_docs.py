import inspect
import re
import shlex
import shutil

import pytest
import typer
from conftest import ROOT, run

import foveate
from foveate.cli import app

PAGES = {
    page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page, text in PAGES.items()
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
]


def commands_in(text):
    """Without those that only show a form."""
    lines = re.findall(r"(?:^ *|bin/|-m )foveate ([^\n\[]+)$", text.replace("\\\n", ""), re.MULTILINE)
    return list(map(shlex.split, lines))


def every_command(command):
    yield command
    for child in getattr(command, "commands", {}).values():
        yield from every_command(child)


COMMANDS = list(every_command(typer.main.get_command(app)))
WRITTEN = [words for text in PAGES.values() for words in commands_in(text)]


@pytest.fixture
def with_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("with_examples")
@pytest.mark.parametrize("code", EXAMPLES)
def test_python_examples_run_and_print(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.usefixtures("with_examples")
@pytest.mark.parametrize(
    "words",
    [w for w in WRITTEN if "examples/" in "".join(w) and not {"serve", "train", "--scheduler"} & set(w)],
    ids=" ".join,
)
def test_commands_on_the_example_files_run_without_noise(predictor, words):
    result = run(*words)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout


def test_every_help_has_examples_and_every_written_command_parses():
    in_help = [commands_in(command.help) for command in COMMANDS]
    assert all(in_help)
    assert len(WRITTEN) > 30
    for words in [*WRITTEN, *(words for own in in_help for words in own)]:
        command = COMMANDS[0]
        while hasattr(command, "commands"):
            command, words = command.commands[words[0]], words[1:]
        assert not command.make_context("foveate", list(words)).args


def test_the_reference_has_every_public_name_and_parameter():
    rows = PAGES[ROOT / "docs/python.md"].splitlines()
    for name in foveate.__all__:
        [row] = [row for row in rows if re.match(rf"\| `{name}\b", row)]
        if inspect.isfunction(function := getattr(foveate, name)):
            written = re.findall(r"\w+", re.search(r"\((.*?)\)`", row)[1])
            assert written == list(inspect.signature(function).parameters)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
                assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], (
                    page.name,
                    anchor,
                )
