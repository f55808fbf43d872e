"""Write the rules' part of docs/rules.md from their modules: python tests/rules_page.py"""

from pathlib import Path

from pytest_usdphysics.checking import rule_loader as rules

PAGE = Path(__file__).parents[1] / "docs/rules.md"
OWN_PAGES = {"simulate": "simulate.md", "snapshot": "snapshots.md", "source": "source.md"}
MARKER = "<!-- From here on, tests/rules_page.py writes this page from the rules' modules. -->\n"


def up_to_date_page():
    modules = list(map(rules.module_of, rules.NAMES))
    lines = [
        "| Rule | One test per | Smallest set | SimReady, whole or in part |",
        "|---|---|---|---|",
    ]
    for rule in (module.RULE for module in modules):
        smallest = f"`{rule.sets[0]}`" if rule.sets else "none"
        if rule.strict_for_engine:
            smallest = f"`strict` with `{rule.strict_for_engine.name}`"
        link = f"[`{rule.name}`]({OWN_PAGES.get(rule.name, f'#{rule.name}')})"
        lines.append(f"| {link} | {rule.one_test_per} | {smallest} | {rule.simready} |")
    for module in modules:
        if module.RULE.name not in OWN_PAGES:
            lines += ["", f"## {module.RULE.name}", "", module.__doc__.strip()]
    head = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    return f"{head}{MARKER}\n" + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(up_to_date_page(), encoding="utf-8")
