"""Why USD refuses a file, and how to mend it. USD's own messages rarely say either."""

from __future__ import annotations

import os
import re

from pxr import Ar, Sdf, Tf, Usd

from ...files import as_text, by_version, open_layer, other_spelling, outer_file, relative
from ...model.facts import Problem
from ...text import printable
from .crate import MAGIC as CRATE_MAGIC
from .text_damage import UPGRADE, saving_problem, text_problem
from .usd_errors import brief

MISSING = "does not exist"
RESTORE = "Restore it from version control, or export it again."
_REPACK = "Pack it again with `usdzip` or UsdUtils.CreateNewUsdzPackage"


def diagnose(layer: str, root: str, reason: str = "", waiver: str = "") -> Problem:
    """Explain a layer that didn't open. `reason` is USD's message, quoted as a last resort.

    Only a file that is absent or in another format can be waived, and so gets the `waiver`.
    """
    file, suffix = relative(layer, root), os.path.splitext(layer.rstrip("]"))[1].lower()
    if suffix == ".mtlx":
        cause = "is MaterialX, and didn't load"
        return Problem(
            file,
            cause,
            "It holds no physics, so the checks are not affected.",
            waiver=waiver,
            only_warns=True,
        )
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
        return Problem(file, "is written in a newer version of the binary format", UPGRADE)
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
