"""What the README and the manual show is what the plugin does."""

import re
import shlex
from pathlib import Path

import pytest
from pxr import Usd

from pytest_usdphysics.rules import NAMES, module_of

from rules_page import up_to_date_page
from stages import layer, prim

PROJECT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
}


def page(name):
    return PAGES[PROJECT / name]


def blocks(language, *texts):
    return re.findall(rf"^```{language}\n(.*?)^```", "".join(texts), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "session", blocks("console", *PAGES.values()), ids=lambda text: text.partition("\n")[0]
)
def test_sample_runs(example, session):
    command, _, shown = session.partition("\n")
    pieces = re.split(r"^\.\.\.\n", shown, flags=re.MULTILINE)
    printed = example.run(*shlex.split(command)[2:]).text
    assert re.search(".*".join(map(re.escape, pieces)), printed, re.DOTALL)


@pytest.mark.parametrize("rule", NAMES)
def test_each_rules_example_fails_and_then_passes(repo, rule):
    if rule == "openusd" and Usd.GetVersion() < (0, 25, 8):
        pytest.skip("this usd-core has no physics validators")
    (example,) = blocks("diff", module_of(rule).__doc__)
    for marks, verdict in (("+ ", "passed"), ("- ", "failed")):
        lines = [line[1:] for line in example.splitlines() if line[0] in marks]
        text = "\n".join(lines) if "#usda" in example else layer(prim("Robot", *lines))
        update = ["--usdphysics-update-snapshots"] * ((rule, verdict) == ("snapshot", "passed"))
        result = repo.check(text, f"--usdphysics-rules={rule}", "--usdphysics-engine=both", *update)
        assert result.outcomes.pop("load") == "passed"
        assert min(result.outcomes.values()) == verdict


def test_the_rules_page_is_up_to_date():
    assert page("docs/rules.md") == up_to_date_page(), "run: python tests/rules_page.py"


def test_the_sample_ini_files_are_accepted(example):
    samples = blocks("ini", *PAGES.values())
    example.write("known-failures.txt", blocks("text", page("docs/known-failures.md"))[0])
    for sample in samples:
        example.write("pytest.ini", sample)
        result = example.run("broken/no_joint.usda", "--strict-config")
        assert result.code == ("usdphysics_known" not in sample)
    assert samples


def test_the_settings_page_has_every_option(repo, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")  # so that no name is wrapped
    pattern = r"--usdphysics-[a-z-]+|usdphysics_[a-z_]+"
    in_table = re.findall(rf"\| `({pattern})` ", page("docs/settings.md"))
    assert set(in_table) == set(re.findall(pattern, repo.run("--help").text))


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            linked = PAGES[path.parent / target if target else path]
            headings = re.findall(r"^#+ (.*)", linked.lower(), re.MULTILINE)
            assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]
