"""Making edits in a layer, and in its file, where every other byte stays as its author left it.

USD can only write a whole layer, in its own layout and without comments. So it writes the changed
layer, and the statements that changed are copied from there into the author's text.
"""

import contextlib
import itertools
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pxr import Sdf, Tf

from ..files import path_text
from ..model.edits import Assignment, CannotFix, Edit
from ..usd.loading.hints import CRATE_MAGIC
from ..usda import COMMENT, PATH, STRING, Block, LayerText, Statement, Token, split_path

_CRATE_HEADER = len(CRATE_MAGIC) + 3  # with its version
_LISTS = ("addedItems", "prependedItems", "appendedItems")
_GAP = r"(?:[ \t]|/\*(?:(?!\*/).)*\*/)*"  # spaces and /* comments */
_COMMENT = re.compile(f"{STRING}|{PATH}|({COMMENT})", re.DOTALL)
_TO_SEMICOLON = re.compile(rf"{_GAP};", re.DOTALL)
_REST_OF_LINE = re.compile(rf"{_GAP}(?:;{_GAP})?(?:(?:#|//)[^\n]*|\r)?\n", re.DOTALL)


def edited_content(original: bytes, edits: Sequence[Edit]) -> bytes:
    """Return what a layer's file should hold after these edits."""
    name, is_crate = edits[0].at.file, original.startswith(CRATE_MAGIC)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Path(folder, "copy.usdc" if is_crate else "copy.usda")
        copy.write_bytes(original)
        layer = Sdf.Layer.FindOrOpen(path_text(str(copy)))
        apply_edits(layer, edits)
        if is_crate:  # saving keeps its crate version, where an export would raise it
            if not (layer.Save() and Sdf.Layer.OpenAsAnonymous(layer.identifier)):
                raise CannotFix(f"USD can't write {name}")
            del layer
            if (content := copy.read_bytes())[:_CRATE_HEADER] != original[:_CRATE_HEADER]:
                raise CannotFix(f"USD would raise the crate version of {name}")
            return content
        wanted = layer.ExportToString()
        text = _patched(original.decode("utf-8", "surrogateescape"), wanted, edits)
        copy.write_bytes(content := text.encode("utf-8", "surrogateescape"))
        with contextlib.suppress(Tf.ErrorException):
            if Sdf.Layer.OpenAsAnonymous(layer.identifier).ExportToString() == wanted:
                return content
    raise CannotFix(f"the text of {name} is laid out in a way that we can't edit in place")


def apply_edits(layer: Sdf.Layer, edits: Sequence[Edit]) -> None:
    with Sdf.ChangeBlock():
        for edit in edits:
            _apply(layer, edit)


def _apply(layer: Sdf.Layer, edit: Edit) -> None:
    spec = Sdf.CreatePrimInLayer(layer, edit.at.spec)  # the layer may have no `over` yet
    if edit.new_name:
        if edit.new_name in spec.nameChildren:
            raise CannotFix(f"{edit.at.file} already has a prim {edit.new_name} there")
        spec = Sdf.PrimSpec(spec, edit.new_name, Sdf.SpecifierDef, edit.new_type)
    if edit.add_apis or edit.remove_apis:
        _change_schemas(spec, edit)
    for name in edit.removals:
        if name in spec.properties:
            spec.RemoveProperty(spec.properties[name])
    for assignment in edit.assignments:
        if assignment.type_name == "rel":
            _set_targets(spec, assignment)
        else:
            _set_value(spec, assignment)


def _change_schemas(spec: Sdf.PrimSpec, edit: Edit) -> None:
    schemas = spec.GetInfo("apiSchemas")
    for name in ("explicitItems",) if schemas.isExplicit else _LISTS:
        setattr(schemas, name, [a for a in getattr(schemas, name) if a not in edit.remove_apis])
    new = [api for api in edit.add_apis if api not in schemas.GetAddedOrExplicitItems()]
    if schemas.isExplicit:
        schemas.explicitItems = [*schemas.explicitItems, *new]
    else:
        schemas.prependedItems = [*schemas.prependedItems, *new]
        deleted = [*schemas.deletedItems, *(edit.remove_apis if edit.is_override else ())]
        schemas.deletedItems = [a for a in dict.fromkeys(deleted) if a not in edit.add_apis]
    if schemas == Sdf.TokenListOp():
        spec.ClearInfo("apiSchemas")
    else:
        spec.SetInfo("apiSchemas", schemas)


def _set_targets(spec: Sdf.PrimSpec, assignment: Assignment) -> None:
    relationship = spec.relationships.get(assignment.name)
    if not relationship:
        relationship = Sdf.RelationshipSpec(spec, assignment.name, custom=False)
    relationship.targetPathList.ClearEditsAndMakeExplicit()
    relationship.targetPathList.explicitItems = list(map(Sdf.Path, assignment.targets))


def _set_value(spec: Sdf.PrimSpec, assignment: Assignment) -> None:
    name, type_name, value, is_uniform = assignment
    value_type = Sdf.ValueTypeNames.Find(type_name)
    attribute = spec.attributes.get(name)
    if not attribute:
        variability = Sdf.VariabilityUniform if is_uniform else Sdf.VariabilityVarying
        attribute = Sdf.AttributeSpec(spec, name, value_type, variability)
    elif attribute.typeName.type != value_type.type:
        attribute.ClearDefaultValue()
        attribute.SetInfo("typeName", type_name)
    if value is None:
        value = Sdf.ValueBlock()
    elif value_type.isArray:
        value = value_type.type.pythonClass(value)
    elif isinstance(value, tuple):
        value = value_type.type.pythonClass(*value)
    attribute.default = value


# From the exported text to the author's


class _Replacement(NamedTuple):
    start: int
    end: int
    text: str


def _patched(original: str, exported: str, edits: Sequence[Edit]) -> str:
    """Return the original with these edits, as the exported text has them."""
    changed: dict[str, dict[str, None]] = {}  # the properties by prim, both in their order
    for edit in edits:
        names = [*(assignment.name for assignment in edit.assignments), *edit.removals]
        changed.setdefault(edit.changed_spec.spec, {}).update(dict.fromkeys(names))
    patcher = _Patcher(original, exported)
    replacements = {each: None for path in changed for each in patcher.patch(path, changed[path])}
    pieces, done = [], 0
    for start, end, text in sorted(replacements, key=lambda each: (each.start, each.end)):
        pieces += [original[done:start], text.replace("\n", patcher.line_end)]
        done = max(done, end)
    return "".join([*pieces, original[done:]])


class _Patcher:
    def __init__(self, original: str, exported: str) -> None:
        self._old, self._new = original, exported
        self._old_block, self._new_block = LayerText(original).block, LayerText(exported).block
        self.line_end = "\r\n" if original.partition("\n")[0].endswith("\r") else "\n"

    def patch(self, path: str, properties: Collection[str]) -> Iterator[_Replacement]:
        old, new = self._old_block(path), self._new_block(path)
        if not (old and new):
            yield self._new_prim(path)
            return
        yield from self._schemas(old, new)
        for name in properties:
            yield from self._property(old, old.statements_of(name), new.statements_of(name))

    def _new_prim(self, path: str) -> _Replacement:
        """Copy the outermost prim that the original lacks. It may be an `over` around this one."""
        while (parent := split_path(path)[0]) and not self._old_block(parent):
            path = parent
        block = self._new_block(path)
        assert block
        text = self._copy(block.start, block.body.end)
        if around := self._old_block(parent):
            return self._append(around.body, text)
        return _Replacement(len(self._old), len(self._old), f"\n{text}\n")

    def _property(
        self, block: Block, old: Sequence[Statement], new: Sequence[Statement]
    ) -> Iterator[_Replacement]:
        texts = [self._copy(each.start, each.end) for each in new]
        if len(old) == len(new) == 1 and old[0].value and new[0].value:
            yield from self._swap(old[0], new[0].value)
            if old[0].words != new[0].words:
                start, end = old[0].start, old[0].declaration[-1].end
                declaration = self._new[new[0].start : new[0].declaration[-1].end]
                yield _Replacement(start, end, self._comments_in(start, end) + declaration)
        elif old and new:
            indent = _indent_at(self._old, old[0].start)
            text = "\n".join(texts).replace("\n", f"\n{indent}")
            comments = self._comments_in(old[0].start, old[0].end)
            yield _Replacement(old[0].start, old[0].end, comments + text)
            yield from (self._delete(each.start, each.end) for each in old[1:])
        else:
            yield from (self._delete(each.start, each.end) for each in old)
            yield from (self._add_property(block, text) for text in texts)

    def _schemas(self, old: Block, new: Block) -> Iterator[_Replacement]:
        before, after = old.schema_lists(), new.schema_lists()
        for operation, statement in before.items():
            if operation not in after:
                if _items(statement):
                    yield self._delete(statement.start, statement.end)
            elif statement.value and (value := after[operation].value):
                if _items(statement) and _items(after[operation]):
                    yield from self._list(statement, after[operation])
                elif _items(statement) or _items(after[operation]):
                    yield from self._swap(statement, value)
        added = [self._copy(s.start, s.end) for key, s in after.items() if key not in before]
        if old.metadata:
            yield from (self._append(old.metadata, text) for text in added)
        elif added:
            yield _Replacement(old.name.end, old.name.end, f" ({'; '.join(added)})")

    def _list(self, old: Statement, new: Statement) -> Iterator[_Replacement]:
        """Take single schemas out of a list and add others at its end, so that comments stay."""
        assert old.value
        before, after, tokens = _items(old), _items(new), old.value.inside
        commas = [token for token in tokens if token.text == ","]
        added = ", ".join(token.text for name, token in after.items() if name not in before)
        kept = [token for name, token in before.items() if name in after]
        last = kept[-1] if kept else [*before.values()][-1]
        for index, token in enumerate(before.values()):
            if token is last:
                text = f"{token.text}, {added}" if kept else added
                if added:
                    yield _Replacement(token.start, token.end, text)
            elif token not in kept:
                comma = commas[index if token.start < last.start else index - 1]
                first, second = sorted([token, comma])
                if self._old[first.end : second.start].strip():  # a comment lies between them
                    yield from (_Replacement(each.start, each.end, "") for each in (first, second))
                else:
                    has_space = second is comma and self._old[comma.end] == " "
                    yield self._delete(first.start, second.end + has_space)

    def _add_property(self, block: Block, text: str) -> _Replacement:
        """Put it on the line after the last property, or else first in the prim."""
        end = max((each.end for each in block.properties()), default=block.body.start + 1)
        if rest := _REST_OF_LINE.match(self._old, end):
            text = _indented(text, self._indent_in(block.body))
        else:  # the line goes on with another statement, or with the closing brace
            rest, text = _TO_SEMICOLON.match(self._old, end), f" {text};"
        end = rest.end() if rest else end
        return _Replacement(end, end, text)

    def _append(self, brackets: Token, text: str) -> _Replacement:
        closing = brackets.end - 1
        line_start = self._old.rfind("\n", 0, closing) + 1
        lines = _indented(text, self._indent_in(brackets))
        if self._old[line_start:closing].strip():
            return _Replacement(closing, closing, f"\n{lines}{_indent_at(self._old, closing)}")
        return _Replacement(line_start, line_start, lines)

    def _delete(self, start: int, end: int) -> _Replacement:
        """Take its `;` too, and its whole line if nothing else is on that."""
        if semicolon := _TO_SEMICOLON.match(self._old, end):
            end = semicolon.end()
        if comments := self._comments_in(start, end):
            return _Replacement(start, end, comments)
        line_start = self._old.rfind("\n", 0, start) + 1
        line_end = self._old.find("\n", end) + 1
        if line_end and not (self._old[line_start:start] + self._old[end:line_end]).strip():
            return _Replacement(line_start, line_end, "")
        return _Replacement(start, end, "")

    def _comments_in(self, start: int, end: int) -> str:
        """Return the comments of a piece that goes, to stand in its place."""
        found = (match[1] for match in _COMMENT.finditer(self._old, start, end) if match[1])
        line_end = f"\n{_indent_at(self._old, start)}"
        return "".join(
            comment.replace("\r", "") + (" " if comment.startswith("/*") else line_end)
            for comment in found
        )

    def _swap(self, old: Statement, value: Token) -> Iterator[_Replacement]:
        """Give a statement another value. Comments inside the old one go in front of it."""
        assert old.value
        start, end = old.value.start, old.value.end
        yield _Replacement(old.start, old.start, self._comments_in(start, end))
        yield _Replacement(start, end, self._new[value.start : value.end])

    def _copy(self, start: int, end: int) -> str:
        return self._new[start:end].replace(f"\n{_indent_at(self._new, start)}", "\n")

    def _indent_in(self, brackets: Token) -> str:
        """Return the indentation of what is in the brackets, or would be."""
        tokens = brackets.inside
        for previous, token in itertools.pairwise(tokens):
            if previous.text == "\n" and token.text != "\n":
                return _indent_at(self._old, token.start)
        return _indent_at(self._old, brackets.start) + "    "


def _items(statement: Statement) -> dict[str, Token]:
    tokens = statement.value.inside if statement.value else ()
    return {token.unquoted: token for token in tokens if token.is_string}


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indented(text: str, indent: str) -> str:
    return "".join(f"{indent}{line}\n" if line else "\n" for line in text.split("\n"))
