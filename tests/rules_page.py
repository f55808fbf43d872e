"""Write the rules' sections of docs/rules.md from their docstrings: python tests/rules_page.py"""

from pathlib import Path

from pytest_usdphysics.checking import rule_loader as rules

PAGE = Path(__file__).parents[1] / "docs/rules.md"
MARKER = "<!-- From here on, tests/rules_page.py writes this page from the rules' modules. -->\n"


def up_to_date_page():
    names = [name for name in rules.NAMES if not rules.judges_whole_asset(name)]
    sections = (f"\n## {name}\n\n{rules.module_of(name).__doc__.strip()}\n" for name in names)
    return PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(up_to_date_page(), encoding="utf-8")
