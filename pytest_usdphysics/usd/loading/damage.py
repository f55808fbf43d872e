"""Why USD refuses a file, and how to mend it. USD's own messages rarely say either."""

import os
import re

from pxr import Ar, Sdf, Tf, Usd

from ...files import (
    as_text,
    by_version,
    encoding_of,
    open_layer,
    other_spelling,
    outer_file,
    relative,
)
from ...model.stage import Problem
from ...text import printable
from .hints import CR_LINE_ENDS, CRATE_MAGIC

MISSING = "does not exist"
RESTORE = "Restore it from version control, or export it again."
_UPGRADE = "Upgrade usd-core (and your simulator), or export the file for an older USD."
_HEADER = re.compile(r"(?:[ \t]*(?:#[^\n]*)?\n)*?[ \t]*(#usda [^\n]*)")
_REPACK = "Pack it again with `usdzip` or UsdUtils.CreateNewUsdzPackage"
# A position in quotes is one inside a bad name, not one in the file.
_AT_LINE = re.compile(r".*?(?<!'):(?P<line>\d+):\d+: (?P<complaint>.*)", re.DOTALL)


def diagnose(layer: str, root: str, reason: str = "", waiver: str = "") -> Problem:
    """Explain a layer that didn't open. `reason` is USD's message, quoted as a last resort.

    Only a file that is absent or in another format can be waived, and so gets the `waiver`.
    """
    file, suffix = relative(layer, root), os.path.splitext(layer.rstrip("]"))[1].lower()
    if suffix == ".mtlx":
        cure = "It holds no physics, so the checks are not affected."
        return Problem(file, "is MaterialX, and didn't load", cure, waiver=waiver, only_warns=True)
    if layer != outer_file(layer) and (problem := package_problem(outer_file(layer), root)):
        return problem
    try:
        with open_layer(layer) as stream:
            data = stream.read(len(CRATE_MAGIC))
            if not Sdf.FileFormat.FindByExtension(suffix.lstrip(".") or "none"):
                cause = f"has a format ({printable(suffix)}) that this USD can't read"
                return Problem(file, cause, "Convert it to USD.", waiver=waiver)
            if not data.startswith((CRATE_MAGIC, b"PK")):
                data += stream.read()
    except OSError as error:
        cause, cure = _unopenable(layer, root, error)
        return Problem(file, cause, cure, waiver=waiver if cause.startswith(MISSING) else "")
    if wrong := _wrong_content(data, suffix):
        return Problem(file, *wrong)
    if data.startswith(b"PK"):
        return package_problem(layer, root) or _first_layer_problem(layer, root, reason)
    if data == CRATE_MAGIC and _is_newer_crate(layer):
        return Problem(file, "is written in a newer version of the binary format", _UPGRADE)
    if data != CRATE_MAGIC and (problem := saving_problem(data, file) or text_problem(data, file)):
        return problem
    said = f" (USD says: {brief(reason, root)})" if reason else ""
    return Problem(file, f"is damaged or cut short{said}", RESTORE)


def backslashes(path: str) -> Problem:
    cause = "is written with backslashes, which work only on Windows"
    return Problem(path, cause, "Use a relative path with forward slashes.", waiver=path)


def wrong_case(true_path: str, root: str) -> tuple[str, str]:
    return (
        f"{MISSING}; {printable(relative(true_path, root))} differs only in letter case",
        "Spell the path as the file is named: letter case matters on Linux.",
    )


def _is_newer_crate(layer: str) -> bool:
    try:
        (getattr(Sdf, "CrateInfo", None) or Usd.CrateInfo).Open(layer)  # it moved in 25.8
    except Tf.ErrorException as error:
        return "version mismatch" in str(error)
    return False


def _unopenable(layer: str, root: str, error: OSError) -> tuple[str, str]:
    if os.path.islink(layer) and not os.path.exists(layer):
        link = printable(os.readlink(layer))
        return f"is a dangling symbolic link to {link}", "Restore its target, or mend the link."
    if isinstance(error, PermissionError):
        return "can't be read: permission denied", "Give this user permission to read it."
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        return f"can't be read: {error.strerror}", "Put the asset's file there."
    if spelling := other_spelling(layer):
        return wrong_case(spelling, root)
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
    for start, right in ((CRATE_MAGIC, ".usdc"), (b"#usda", ".usda"), (b"PK", ".usdz")):
        if data.startswith(start) and suffix != right and (suffix != ".usd" or right == ".usdz"):
            return f"is a {right} file under the name {suffix}", f"Rename it to {right}."
    if suffix in (".usdc", ".usdz") and not data.startswith((CRATE_MAGIC, b"PK")):
        return f"is damaged: it doesn't start like a {suffix} file", RESTORE
    return None


def package_problem(path: str, root: str) -> Problem | None:
    damage = _package_damage(path)
    return Problem(relative(path, root), *damage) if damage else None


@by_version
def _package_damage(path: str) -> tuple[str, str] | None:
    """Test a .usdz. USD itself skips the checksums, and reads damaged bytes as they are."""
    import zipfile

    try:
        with open_layer(path) as stream, zipfile.ZipFile(stream) as package:
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in package.infolist()):
                return (
                    "is a compressed zip archive, and a .usdz must be uncompressed",
                    f"{_REPACK}.",
                )
            if broken := package.testzip():
                return f"is damaged: {printable(broken)} fails its checksum", RESTORE
    except Exception:  # zipfile has many ways to say that an archive makes no sense
        if os.path.isfile(path) and os.access(path, os.R_OK):
            return "is damaged or cut short: it is not a whole zip archive", RESTORE
    return None


def _first_layer_problem(package: str, root: str, reason: str) -> Problem:
    import zipfile

    with open_layer(package) as stream, zipfile.ZipFile(stream) as archive:
        first = next(iter(archive.namelist()), "")
    if first.lower().endswith((".usd", ".usda", ".usdc")):
        return diagnose(Ar.JoinPackageRelativePath(package, first), root, reason)
    cure = f"{_REPACK}, the root layer first."
    return Problem(relative(package, root), "doesn't start with a USD layer", cure)


def saving_problem(data: bytes, file: str) -> Problem | None:
    """Find what is wrong with how a text layer was saved, rather than with what it says."""
    text = as_text(data)
    if not _HEADER.match(text):
        return None
    resave = "Save it as UTF-8 without a BOM, with LF or CRLF line ends."
    encoding = encoding_of(data)
    if not encoding.startswith("utf-8"):
        return Problem(file, f"is saved as {encoding[:6].upper()}, which USD refuses", resave)
    if encoding == "utf-8-sig":
        return Problem(file, "starts with a byte-order mark (BOM), which USD refuses", resave, 1)
    if not text.startswith("#usda"):
        cure = "Make `#usda 1.0` the very start of the first line."
        return Problem(file, "has something before its #usda header", cure, 1)
    if CR_LINE_ENDS.match(data):
        return Problem(file, "has CR line ends, which USD refuses or reads as empty", resave, 1)
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return Problem(file, "is not valid UTF-8 (saved as Latin-1?)", resave, line)
    return None


def clean_text(data: bytes) -> str:
    """Return a text layer as it should have been saved. Each line keeps its number."""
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
    if "maximum supported version" in reason:
        cause = f"is written in a newer version of the format (`{printable(lines[0][:20])}`)"
        return Problem(file, cause, _UPGRADE, 1)
    match = _AT_LINE.match(reason)
    if not match:
        return Problem(file, f"can't be parsed: {brief(reason, file)}", "Correct what USD names.")
    number, complaint = int(match["line"]), match["complaint"]
    opened, closed = (sum(map(text.count, brackets)) for brackets in ("{(", "})"))
    if number >= len(lines) and opened > closed:
        cure = "Close the open bracket. If the file was cut short, get it again."
        return Problem(file, "ends before its last bracket is closed", cure, len(lines))
    line = lines[min(number, len(lines)) - 1].strip()
    complaint = re.split(r" at '| in <| due to '", complaint)[0]
    cure = "Correct that line." if "parse error" in complaint else f"{brief(complaint, file)}."
    if "apiSchemas" in line:
        cure = 'apiSchemas = ["..."] belongs in the parentheses before the braces.'
    elif odd := re.search("[\u2018\u2019\u201c\u201d\xa0\ufeff\u200b\u2212]", line):
        cure = f"Replace the typographic character U+{ord(odd[0]):04X} with a plain one."
    return Problem(file, f"has a syntax error at `{printable(line[:80])}`", cure, number)


def usd_says(error: object) -> str:
    """Return the text of one of USD's errors, without addresses and C++ namespaces."""
    try:
        if isinstance(error, Tf.ErrorException):
            # One syntax error can raise several errors. Prefer the one that gives the line.
            texts = [str(getattr(each, "commentary", each)) for each in error.args]
            error = next(filter(_AT_LINE.match, texts), texts[0])
        text = str(error)
    except UnicodeDecodeError as undecodable:  # it quotes a file that isn't UTF-8
        text = as_text(bytes(undecodable.object))
    text = re.sub(r",@anon:[^@]*@| <0x[0-9a-f]+>|pxrInternal_\w+::", "", text)
    return text.strip()


def brief(text: str, root: str, most: int = 300) -> str:
    """Return one line, with paths from the root."""
    text = " ".join(text.replace(root.replace(os.sep, "/") + "/", "").split())
    return printable(text if len(text) <= most else f"{text[:most]}...")
