"""Why USD refuses a file, in words that name the cure. USD's own rarely do."""

from __future__ import annotations

import os
import re

from pxr import Sdf, Tf

from ...files import as_text, open_layer, other_spelling, outer_file, relative, wide_encoding
from ...model.facts import Problem
from ...text import printable
from .crate import MAGIC as CRATE_MAGIC
from .usd_errors import brief, usd_says

MISSING = "does not exist"
RESTORE = "Restore it from version control, or export it again."
_HEADER = re.compile(r"(?:[ \t]*(?:#[^\n]*)?\n)*?[ \t]*(#usda [^\n]*)")


def diagnose(layer: str, root: str, reason: str = "") -> Problem:
    """Explain a layer that didn't open. `reason` is USD's, for when we find no better."""
    file = relative(layer, root)
    if layer != outer_file(layer) and (problem := package_problem(outer_file(layer), root)):
        return problem
    try:
        with open_layer(layer) as stream:
            data = stream.read(len(CRATE_MAGIC))
            if not data.startswith((CRATE_MAGIC, b"PK")):
                data += stream.read()
    except OSError as error:
        return Problem(file, *_unopenable(layer, root, error))
    suffix = os.path.splitext(layer.rstrip("]"))[1].lower()
    if found := _wrong_content(data, suffix):
        return Problem(file, *found)
    if data.startswith(b"PK"):
        return package_problem(layer, root) or _first_layer_problem(layer, root, reason)
    if data != CRATE_MAGIC and (problem := saving_problem(data, file) or text_problem(data, file)):
        return problem
    said = f" (USD says: {brief(reason, root)})" if reason else ""
    return Problem(file, f"is damaged, cut short, or written by a newer USD{said}", RESTORE)


def _unopenable(layer: str, root: str, error: OSError) -> tuple[str, str]:
    if os.path.islink(layer) and not os.path.exists(layer):
        link = printable(os.readlink(layer))
        return f"is a dangling symbolic link to {link}", "Restore its target, or mend the link."
    if isinstance(error, PermissionError):
        return "can't be read: permission denied", "Give this user permission to read it."
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        return f"can't be read: {error.strerror}", RESTORE
    if twin := other_spelling(layer):
        return (
            f"{MISSING}; {printable(relative(twin, root))} differs only in letter case",
            "Spell the path as the file is named: letter case matters on Linux.",
        )
    return MISSING, "Add the file, or correct the path."


def _wrong_content(data: bytes, suffix: str) -> tuple[str, str] | None:
    if not data.strip():
        return "is empty", RESTORE
    if as_text(data[:200]).startswith("version https://git-lfs"):
        return (
            "is a Git LFS pointer, not the asset itself",
            "Run `git lfs pull`. In CI, check out with LFS turned on.",
        )
    if data.startswith(b"/annex/objects/"):
        return "is a git-annex pointer, not the asset itself", "Run `git annex get`."
    if re.match(rb"\s*<(!doctype|html|\?xml)", data, re.IGNORECASE):
        return "is a web page or XML, not USD", "Download the raw file, or convert it to USD."
    if suffix not in (".usd", ".usda", ".usdc", ".usdz"):
        return f"has a format ({suffix}) that this USD can't read", "Convert it to USD."
    for start, right in ((CRATE_MAGIC, ".usdc"), (b"#usda", ".usda"), (b"PK", ".usdz")):
        if data.startswith(start) and suffix != right and (suffix != ".usd" or right == ".usdz"):
            return f"is a {right} file under the name {suffix}", f"Rename it to {right}."
    if suffix in (".usdc", ".usdz") and not data.startswith((CRATE_MAGIC, b"PK")):
        return f"is damaged: it doesn't start like a {suffix} file", RESTORE
    return None


def package_problem(path: str, root: str) -> Problem | None:
    """Test a .usdz. USD itself skips the checksums, and reads damaged bytes as they are."""
    import zipfile

    file = relative(path, root)
    try:
        with open_layer(path) as stream, zipfile.ZipFile(stream) as package:
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in package.infolist()):
                cause = "is a compressed zip archive, and a .usdz must be uncompressed"
                return Problem(file, cause, "Pack it again with `usdzip` or `zip -0`.")
            if broken := package.testzip():
                return Problem(file, f"is damaged: {printable(broken)} fails its checksum", RESTORE)
    except Exception:  # zipfile has many ways to say that an archive makes no sense
        if os.path.isfile(path) and os.access(path, os.R_OK):
            return Problem(file, "is damaged or cut short: it is not a whole zip archive", RESTORE)
    return None


def _first_layer_problem(package: str, root: str, reason: str) -> Problem:
    import zipfile

    with open_layer(package) as stream, zipfile.ZipFile(stream) as archive:
        first = next(iter(archive.namelist()), "")
    if first.lower().endswith((".usd", ".usda", ".usdc")):
        return diagnose(f"{package}[{first}]", root, reason)
    cure = "Pack it again with `usdzip`, the root layer first."
    return Problem(relative(package, root), "doesn't start with a USD layer", cure)


def saving_problem(data: bytes, file: str) -> Problem | None:
    """Find what is wrong with how a text layer was saved, rather than with what it says."""
    text = as_text(data)
    if not _HEADER.match(text):
        return None
    resave = "Save it as UTF-8 without a BOM, with LF or CRLF line ends."
    if encoding := wide_encoding(data):
        return Problem(file, f"is saved as {encoding[:6]}, which USD refuses", resave)
    if data.startswith(b"\xef\xbb\xbf"):
        return Problem(file, "starts with a byte-order mark (BOM), which USD refuses", resave, 1)
    if not text.startswith("#usda"):
        cure = "Make `#usda 1.0` the very start of the first line."
        return Problem(file, "has something before its #usda header", cure, 1)
    if re.match(rb"[^\r\n]*\r+[^\r\n]", data):
        return Problem(file, "has CR line ends, which USD refuses or reads as empty", resave, 1)
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return Problem(file, "is not valid UTF-8 (saved as Latin-1?)", resave, line)
    return None


def clean_text(data: bytes) -> str:
    """Return a text layer as it should have been saved, with every line where it was."""
    text = as_text(data)
    header = _HEADER.match(text)
    return f"{header[1]} {text}" if header and not text.startswith("#usda") else text


def text_problem(data: bytes, file: str) -> Problem | None:
    text = clean_text(data)
    if marker := re.search(r"^(<{7}|>{7})( |$)", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        return Problem(file, "has merge conflict markers", "Resolve the conflict.", line)
    if not text.startswith("#usda"):
        cause = "is not a USD file: its first line is not `#usda 1.0`"
        return Problem(file, cause, "Add that line if the text is USD, or restore the file.", 1)
    try:
        Sdf.Layer.CreateAnonymous(".usda").ImportFromString(text)
    except Tf.ErrorException as error:
        return _syntax_problem(text, file, usd_says(error))
    return None


def _syntax_problem(text: str, file: str, reason: str) -> Problem:
    lines = text.rstrip().split("\n")
    found = re.search(r":(\d+):\d+: (.*)", reason, re.DOTALL)
    if not found:
        return Problem(file, f"can't be parsed: {brief(reason, file)}", RESTORE)
    number, complaint = int(found[1]), found[2]
    if number >= len(lines) and text.count("{") + text.count("(") > sum(map(text.count, "})")):
        cure = f"Close the open bracket. If the file was cut short: {RESTORE.lower()}"
        return Problem(file, "ends before its last bracket is closed", cure, len(lines))
    line = lines[min(number, len(lines)) - 1].strip()
    complaint = re.split(r" at '| in <", complaint)[0]
    cure = "Correct that line." if "parse error" in complaint else f"{brief(complaint, file)}."
    if "apiSchemas" in line:
        cure = 'apiSchemas = ["..."] belongs in the parentheses before the braces, not in them.'
    elif odd := re.search("[\u2018\u2019\u201c\u201d\xa0\ufeff\u200b\u2212]", line):
        cure = f"Replace the typographic character U+{ord(odd[0]):04X} with a plain one."
    return Problem(file, f"has a syntax error at `{printable(line[:80])}`", cure, number)
