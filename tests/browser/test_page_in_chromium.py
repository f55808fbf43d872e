"""The HTML report as Chromium lays it out."""

import html
import json
import re
import subprocess

import pytest

from stages import LOOSE

# The report forbids scripts, so this page measures it from outside, through a frame.
PROBE = """<iframe src="report.html" style="width: {width}px; height: 800px; border: 0"></iframe>
<pre id="answer"></pre><script>onload = () => {{
  const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
  const style = query => frames[0].getComputedStyle(page.querySelector(query));
  answer.textContent = JSON.stringify({expression});
}}</script>"""


@pytest.fixture
def measure(repo, tmp_path):
    def measure(expression, width=1200, dark=False):
        probe = repo.write("probe.html", PROBE.format(width=width, expression=expression))
        flags = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--dump-dom"]
        flags += [f"--user-data-dir={tmp_path}", "--disable-background-networking"]
        flags += [f"--blink-settings=preferredColorScheme={int(not dark)}"]
        command = ["chromium", *flags, probe.as_uri()]
        page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        return json.loads(html.unescape(re.search(r'id="answer">(.*?)</pre>', page)[1]))

    return measure


@pytest.fixture
def report(example):
    example.run("broken", "assets", "--usdphysics-html=report.html")


@pytest.mark.parametrize(("width", "columns"), [(1200, 3), (360, 1)])
def test_it_fits_the_screen(report, measure, width, columns):
    needed, lefts = measure(
        """[page.documentElement.scrollWidth,
        all("#asset0 .views svg").map(view => view.getBoundingClientRect().left)]""",
        width,
    )
    assert (needed <= width, len(set(lefts))) == (True, columns)


def brightness(colour):
    red, green, blue = ((int(part) / 255) ** 2.2 for part in re.findall(r"\d+", colour)[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


@pytest.mark.parametrize("dark", [False, True])
def test_it_can_be_read_in_light_and_dark(report, measure, dark):
    background, *inks = map(
        brightness,
        measure(
            """[style(".card").backgroundColor, style(".fault").stroke, style(".solid").stroke,
            ...["h4", ".note", "a", ".failed"].map(query => style(query).color)]""",
            dark=dark,
        ),
    )
    assert (background < 0.2) == dark
    assert min(max(ink / background, background / ink) for ink in inks) > 4.5


def test_each_fault_is_hatched_and_numbered_inside_its_picture(report, measure):
    marks = measure(
        """all(".views .fault, .views .number").map(mark => {
          const box = mark.getBoundingClientRect();
          const view = mark.closest("svg").getBoundingClientRect();
          return box.width > 2 && box.right > view.left && box.left < view.right
            && box.bottom > view.top && box.top < view.bottom
            && (mark.matches(".number") || frames[0].getComputedStyle(mark).fill.includes("hatch"));
        })"""
    )
    assert len(marks) > 30
    assert all(marks)


def test_text_from_assets_stays_text(repo, measure):
    attack = "<img src=x onerror=alert(1)>"
    repo.write(f"{attack}.usda", LOOSE)
    repo.write("other.usda", f"#usda 1.0\n(subLayers = [@</pre>{attack}<script>.usda@])")
    repo.run("--usdphysics-html=report.html")
    elements, text = measure('[all("img, script, [src], link").length, page.body.textContent]')
    assert (elements, text.count(attack) > 2) == (0, True)
