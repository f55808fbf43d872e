"""Which body, joint and piece of one robot is which of the other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from .assembly import Assembly
from .blueprint import WORLD, Blueprint, Body, Joint
from .tree import Tree


class Pairs(dict[str, str]):
    """Paths in the new robot, by their partners in the old one. None has two partners."""

    def __init__(self) -> None:
        super().__init__()
        self.back: dict[str, str] = {}

    def add(self, old: str, new: str) -> None:
        if old not in self and new not in self.back:
            self[old], self.back[new] = new, old

    def add_leftovers(self, old: Iterable[str], new: Iterable[str]) -> None:
        """Pair those without a partner in their order, if each side has as many."""
        olds, news = [o for o in old if o not in self], [n for n in new if n not in self.back]
        if len(olds) == len(news):
            for pair in zip(olds, news, strict=True):
                self.add(*pair)


class Pairing:
    def __init__(self, old: Blueprint, new: Blueprint, *, guesses: bool) -> None:
        """With `guesses`, a link is also found by its place if it and its joint are renamed."""
        self.bodies = _by_name(list(old.bodies.values()), list(new.bodies.values()))
        self.joints = _by_name(old.joints, new.joints)
        old_tree = Tree(old)
        bases = [body for body in old_tree.bodies if not old_tree.parent(body)]
        new_tree = Tree(new, [self.bodies[body] for body in bases if body in self.bodies])
        for one, other in self.bodies.items():
            self._pair_joints(old_tree.joints_above[one], new_tree.joints_above[other])
        self.old = Assembly(old, old_tree, {self.joints.back.get(j, "") for j in _moving(new)})
        self.new = Assembly(new, new_tree, {self.joints.get(j, "") for j in _moving(old)})
        self.pieces = Pairs()
        self._pair_pieces_by_bodies()
        self._pair_the_rest(guesses=guesses)

    def joint_pairs(self) -> Iterator[tuple[Joint, Joint]]:
        for path, joint in self.old.joints.items():
            if partner := self.new.joints.get(self.joints.get(path, "")):
                yield joint, partner

    def joins_the_same(self, old: Joint, new: Joint) -> bool:
        return tuple(map(self.pieces.get, self.old.ends(old))) == self.new.ends(new)

    def _pair_joints(self, old: Iterable[Joint], new: Iterable[Joint]) -> None:
        self.joints.add_leftovers((joint.path for joint in old), (joint.path for joint in new))

    def _pair_pieces_by_bodies(self) -> None:
        """Top bodies have the first word: any other might be welded to the wrong piece."""
        old, new = self.old, self.new

        def is_top(assembly: Assembly, body: str) -> bool:
            return assembly.pieces[assembly.piece_of[body]][0] == body

        pairs = self.bodies.items()
        for one, other in sorted(pairs, key=lambda p: -is_top(old, p[0]) - is_top(new, p[1])):
            self.pieces.add(old.piece_of[one], new.piece_of[other])

    def _pair_the_rest(self, *, guesses: bool) -> None:
        old, new = self.old, self.new
        for end in (1, 0):  # children, and then parents
            for one, other in self.joint_pairs():
                self.pieces.add(old.ends(one)[end], new.ends(other)[end])
        if guesses:
            self.pieces.add_leftovers(_bases(old), _bases(new))
        self.pieces.add(WORLD, WORLD)
        old_below, new_below = _pieces_below(old), _pieces_below(new)
        for piece in old.pieces:
            if (partner := self.pieces.get(piece)) is None:
                continue
            self._pair_joints(old.joints_above(piece), new.joints_above(partner))
            if guesses:
                self.pieces.add_leftovers(old_below[piece], new_below[partner])
            self.bodies.add_leftovers(old.pieces[piece], new.pieces[partner])
        for loop in old.tree.loops:
            self._pair_joints([loop], (j for j in new.tree.loops if self.joins_the_same(loop, j)))


def _moving(blueprint: Blueprint) -> Iterator[str]:
    return (joint.path for joint in blueprint.joints if joint.moves)


def _bases(assembly: Assembly) -> list[str]:
    pieces = assembly.pieces.items()
    return [piece for piece, bodies in pieces if bodies and not assembly.joints_above(piece)]


def _pieces_below(assembly: Assembly) -> dict[str, list[str]]:
    """They are sorted by name, since a prefix for all names keeps that order."""
    below: dict[str, list[str]] = {piece: [] for piece in assembly.pieces}
    for piece in sorted(assembly.pieces):
        for joint in assembly.joints_above(piece)[:1]:
            below[assembly.piece_of[joint.parent]].append(piece)
    return below


def written_name(part: Body | Joint) -> str:
    """A converter keeps a name that USD doesn't allow, or has twice, as the display name."""
    return part.display_name or part.name


_KEYS: Sequence[Callable[[Body | Joint], str]] = (
    lambda part: part.path,
    lambda part: part.name,
    written_name,
    lambda part: "".join(filter(str.isalnum, written_name(part).casefold())),
    lambda part: "".join(filter(str.isalnum, part.name.casefold())),
)


def _by_name(old: Sequence[Body | Joint], new: Sequence[Body | Joint]) -> Pairs:
    pairs = Pairs()
    for key in _KEYS:
        candidates: dict[str, tuple[list[str], list[str]]] = {}
        for side, (parts, paired) in enumerate([(old, pairs), (new, pairs.back)]):
            for part in (part for part in parts if part.path not in paired):
                candidates.setdefault(key(part), ([], []))[side].append(part.path)
        for name, (olds, news) in candidates.items():
            if name and len(olds) == len(news) == 1:
                pairs.add(olds[0], news[0])
    return pairs
