"""Having MuJoCo compile an MJCF file, with its lines kept, and even if its meshes are absent."""

import contextlib
import html
import math
import os
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ..files import absolute, relative
from ..model.paths import Source
from .source_file import LFS_POINTER, MOST_BYTES, TOO_LARGE, SourceError, read_bytes

_COMMENT = re.compile(r"(?s)<!--.*?-->")
_REST_OF_TAG = r"""(?:"[^"]*"|'[^']*'|[^>"'])*>"""
_TOP_TAG = re.compile(rf"<\w{_REST_OF_TAG}")
_OTHER_FILE = re.compile(rf"<(include|model)\s{_REST_OF_TAG}(?:\s*</include>)?")
_FILE = re.compile(r"""\bfile\s*=\s*(["'])(.*?)\1""")
_LINE = re.compile(r"(?:,? line | Line number=)(\d+)")
_WORKING_BYTES = 500_000_000  # that the compiler may use. It touches only what it needs.

# The arrays of a compiled model that we read, and that the shape of a mesh can change.
_FROM_MESHES = (
    *("body_mass", "body_ipos", "body_iquat", "body_inertia", "geom_pos"),
    *("jnt_stiffness", "dof_damping", "actuator_biasprm"),
)


class _Piece(NamedTuple):
    text: str
    start: Source


class Xml:
    """The XML that MuJoCo gets, in which a line's number also tells its file.

    MuJoCo names no file in its messages, and gives everything in an include the line 0. So the
    includes are written out, and each attached model starts below the lines of those before it.
    """

    def __init__(self, path: str, root: str) -> None:
        self.path, self.root = path, root
        self.inputs: dict[str, bool] = {}  # the files that count, and whether each was there
        self.absent_meshes: dict[str, Source] = {}  # by the file as it is written
        self.texts: dict[str, bytes] = {}  # by the paths that MuJoCo is told
        self._places = [Source(relative(path, root), "")]  # by line
        self._models = [path]  # by line, the file that has the line or includes it
        self._lines = [""]
        self._told: dict[str, str] = {}  # by a model's real path; "" while it is being read
        self._bytes_left = MOST_BYTES

    def line_in(self, words: str) -> int:
        """Find the line in one of MuJoCo's messages, or in an element's `info`."""
        line = int(found[1]) if (found := _LINE.search(f" {words}")) else 0
        return line if line < len(self._places) else 0

    def place(self, words: str) -> Source:
        return self._places[self.line_in(words)]

    def place_of_mass(self, body: Any) -> Source:
        """MuJoCo keeps no line for an <inertial>, so look for it up to the next body."""
        start = self.line_in(body.info)
        for line in range(start, len(self._lines)) if start else ():
            if "<inertial" in self._lines[line]:
                return self._places[line]
            if line > start and "<body" in self._lines[line]:
                break
        return self._places[start]

    def add_model(self, path: str) -> str:
        """Return the path by which MuJoCo knows a model. It reads only names that end in .xml."""
        real = os.path.realpath(path)
        if real not in self._told:
            self._told[real] = ""
            pieces = list(self._pieces(path, self._read(path), path, {real}))
            text = "\n" * (len(self._places) - 1) + "\n".join(piece.text for piece in pieces)
            for piece, (file, _, first) in pieces:
                lines = range(first, first + piece.count("\n") + 1)
                self._places += (Source(file, "", line) for line in lines)
                self._models += [path] * len(lines)
                self._lines += piece.split("\n")
            self._told[real] = f"{path}.{len(self.texts)}.xml"
            self.texts[self._told[real]] = text.encode()
        return self._told[real]

    def find_mesh(self, mesh: Any, file: str) -> str:
        """MuJoCo looks in the model's meshdir, and then beside the include. "" if it is absent."""
        line = self.line_in(mesh.info)
        meshdir = os.path.join(os.path.dirname(self._models[line]), mesh.compiler.meshdir)
        beside = os.path.dirname(absolute(self._places[line].file, self.root))
        if path := self._find(file, meshdir, beside):
            with contextlib.suppress(OSError), open(path, "rb") as opened:
                if opened.read(len(LFS_POINTER)) != LFS_POINTER:
                    return path
        self.absent_meshes.setdefault(file, self._places[line])
        return ""

    def _find(self, file: str, *folders: str) -> str:
        for path in (absolute(file.replace("\\", "/"), folder) for folder in folders):
            self.inputs[path] = os.path.isfile(path)
            if self.inputs[path]:
                return path
        return ""

    def _read(self, path: str) -> str:
        """Return the text without its comments, but with their line ends."""
        data = read_bytes(path, self.root, self._bytes_left)
        self._bytes_left -= len(data)
        self.inputs[path] = True
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            at = Source(relative(path, self.root), "", data.count(b"\n", 0, error.start) + 1)
            cure = "MuJoCo takes every MJCF file for UTF-8, whatever it declares. Save it as that."
            raise SourceError(at, "is not UTF-8", cure) from None
        return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)

    def _pieces(self, path: str, text: str, model: str, seen: set[str]) -> Iterator[_Piece]:
        """`seen` are the files of this model. MuJoCo takes each once, which rules out a cycle."""
        done, at = 0, Source(relative(path, self.root), "", 1)
        for tag in _OTHER_FILE.finditer(text):
            file = _FILE.search(tag[0])
            if not file or (tag[1] == "model" and not file[2].endswith(".xml")):
                continue
            yield _Piece(text[done : tag.start()], at)
            at = at._replace(line=at.line + text.count("\n", done, tag.start()))
            name = html.unescape(file[2])
            if not (other := self._find(name, os.path.dirname(model), os.path.dirname(path))):
                raise SourceError(at, f"includes {name}, which does not exist", "Correct the path.")
            real = os.path.realpath(other)
            if real in seen or (tag[1] == "model" and self._told.get(real) == ""):
                raise SourceError(at, f"includes {name} a second time, or in a cycle", "Remove it.")
            if tag[1] == "model":
                told = f'file="{html.escape(self.add_model(other))}"'
                yield _Piece(tag[0].replace(file[0], told), at)
            else:
                seen.add(real)
                yield from self._pieces(other, _inside_top(self._read(other)), model, seen)
            done, at = tag.end(), at._replace(line=at.line + tag[0].count("\n"))
        yield _Piece(text[done:], at)


def _inside_top(text: str) -> str:
    """Take away the top element's own tags, and keep the rest on its lines."""
    if not (top := _TOP_TAG.search(text)):
        return text
    return "\n" * text.count("\n", 0, top.end()) + text[top.end() :].rpartition("</")[0]


def compile_mjcf(xml: Xml) -> tuple[Any, Any]:
    """Return the elements as they are written (an MjSpec), and as numbers (an MjModel).

    Absent meshes get stand-ins, once small and once large. Each number that differs between the
    two depends on those meshes, and becomes NaN.
    """
    path = xml.add_model(xml.path)
    before, warned = mujoco.get_mju_user_warning(), list[str]()
    mujoco.set_mju_user_warning(warned.append)  # or else it writes MUJOCO_LOG.TXT
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            spec, model, has_stand_ins = _compile(xml, path, 0.1)
            other = _compile(xml, path, 0.7)[1] if has_stand_ins else model
    except (ValueError, mujoco.FatalError) as error:
        words = _LINE.sub("", " ".join(str(error).replace("\nElement", ". Element").split()))
        cause = f"is refused by MuJoCo {mujoco.__version__}: {words.removeprefix('Error: ')}"
        cure = f"{TOO_LARGE}." if "memory" in words else "Correct it there."
        raise SourceError(xml.place(str(error)), cause, cure) from None
    finally:
        mujoco.set_mju_user_warning(before)
    if any("NaN" in text for text in warned):
        cure = "Search it and its includes for nan, and write a number there."
        raise SourceError(xml.place(""), "has a value that is not a number", cure)
    for name in _FROM_MESHES:
        if np.isnan(array := getattr(model, name)).any():  # it would pass for a missing mesh
            cause = f"makes MuJoCo compute a value that is not a number, in {name}"
            raise SourceError(xml.place(""), cause, "Look for an infinite or a negative value.")
        array[~np.isclose(array, getattr(other, name), rtol=1e-6, atol=1e-15)] = math.nan
    return spec, model


def _compile(xml: Xml, path: str, size: float) -> tuple[Any, Any, bool]:
    """A stand-in is a tetrahedron of that size. Tell whether one was needed."""
    spec = mujoco.MjSpec.from_file(path, include=xml.texts)
    _drop_what_changes_no_robot(spec)
    has_stand_ins = False
    for mesh in (mesh for mesh in spec.meshes if mesh.file):
        file_name = os.path.basename(mesh.file.replace("\\", "/"))
        mesh.name = mesh.name or os.path.splitext(file_name)[0]
        mesh.file = xml.find_mesh(mesh, file_name if spec.strippath else mesh.file)
        if not mesh.file:
            corners = np.array([[0, 0, 0], [1, 0, size], [0, 1 + size, 0], [0, 0, 1]]) * size
            mesh.uservert, mesh.scale, has_stand_ins = corners.ravel(), [1, 1, 1], True
    spec.strippath = False
    return spec, spec.compile(), has_stand_ins


def _drop_what_changes_no_robot(spec: Any) -> None:
    """Textures, skins and terrain are slow to read, and may be absent.

    The room for contacts may be more than our process is allowed, and MuJoCo finds the range of a
    muscle by simulating for seconds.
    """
    spec.memory, spec.njmax, spec.nconmax, spec.nstack = _WORKING_BYTES, -1, -1, -1
    spec.compiler.LRopt.mode = mujoco.mjtLRMode.mjLRMODE_NONE
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for light in spec.lights:
        light.texture = ""
    for each in (*spec.textures, *spec.skins):
        spec.delete(each)
    for terrain in (each for each in spec.hfields if each.file):
        terrain.name = terrain.name or os.path.splitext(os.path.basename(terrain.file))[0]
        terrain.file, terrain.nrow, terrain.ncol, terrain.userdata = "", 2, 2, [0, 0, 0, 1]
