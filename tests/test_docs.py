"""The manual's examples, run in order in one folder for each page.

In `sh` blocks every banditproof command runs, and `python` blocks share their names. A block that
opens with `# NAME.py` or `# NAME.toml` is saved as that file. A `text` block must be part of what
the block before it printed. `console` blocks need other machines or packages, and are left out.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import banditproof as bp
from banditproof.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.usefixtures("short_report")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(kind for kind, _ in blocks(page))], ids=lambda p: p.name
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names, printed = {"__name__": "manual"}, ""
    for kind, code in blocks(page):
        if kind == "text":
            assert code.strip() in printed
        elif named := re.match(r"# (\w+\.(?:py|toml))\n", code):
            Path(named[1]).write_text(code)
        elif kind == "python":
            exec(code, names)
        elif kind == "sh":
            for line in re.findall(r"(?:^|&& )banditproof (.*)", code, re.MULTILINE):
                assert run(shlex.split(line, comments=True)) == ("# fails" in line), line
        printed = capsys.readouterr().out
    for name, function in names.items():
        if name.startswith("test_"):
            function()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_reference_names_everything_public():
    reference = "".join((ROOT / "docs" / name).read_text() for name in ("api.md", "policies.md"))
    assert [name for name in bp.__all__ if not re.search(rf"`(bp\.)?{name}\b", reference)] == []
