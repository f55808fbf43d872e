"""In small seeded repositories, a fix changes only what it declares, and only where its fault is.

What a stage holds is read here with plain USD calls, not with the description that the trial uses.
"""

import random
import re

import pytest
from pxr import Usd

from pytest_usdphysics import check
from pytest_usdphysics.fixes.kinds import KINDS

from mendable import FAULTS, SOUND, over, robot
from stages import layer, prim, selecting, variant_set

ARCS = ("own", "sublayer", "reference", "class", "variant")
ALIKE = {"sound", "robot", "plain", "instance"}  # the other users have a cure of their own


def repository(fault, arc, chance):
    """The sound robot is the weakest layer. The fault reaches robot.usda by the given arc."""
    base = "references = @sound.usda@"
    flaw = over("Robot", fault.opinions)
    kit = variant_set("kit", bad=fault.opinions, good="", same=fault.opinions)
    files = {"sound.usda": layer(robot(*SOUND))}
    files["robot.usda"] = {
        "own": layer(robot(fault.opinions, meta=base)),
        "sublayer": layer(robot(meta=base), meta="subLayers = [@payloads/flaw.usda@]"),
        "reference": layer(robot(meta="references = [@payloads/flaw.usda@, @sound.usda@]")),
        "class": layer(
            robot(meta=f"{base}\ninherits = </Flaw>"),
            prim("Flaw", fault.opinions.replace("/Robot/", "/Flaw/"), specifier="class", kind=""),
        ),
        "variant": layer(robot(kit, meta=f"{base}\n{selecting(kit='bad')}")),
    }[arc]
    if arc in ("sublayer", "reference"):
        files["payloads/flaw.usda"] = layer(flaw)
    use = "references = @robot.usda@"
    users = {
        "plain": layer(robot(meta=use)),
        "instance": layer(robot(meta=f"{use}\ninstanceable = true")),
        "cured": layer(robot(fault.other_cure, meta=use)),
        "sublayer": layer(over("Robot", fault.other_cure), meta="subLayers = [@robot.usda@]"),
        "choice": layer(
            robot(variant_set("use", a="", b=fault.other_cure), meta=f"{use}\n{selecting(use='a')}")
        ),
    }
    for name in chance.sample(sorted(users), chance.randint(1, 3)):
        files[f"{name}.{chance.choice(['usda', 'usdc'])}"] = users[name]
    return files


def states(repo, rule):
    """Return, for each asset and each choice of variants, its values and its failures."""
    found = {}
    for path in sorted(repo.path.glob("*.usd?")):
        stage = Usd.Stage.Open(str(path))
        stage.Reload()
        stage.SetEditTarget(stage.GetSessionLayer())
        sets = stage.GetDefaultPrim().GetVariantSets()
        choices = [{}]
        for name in sets.GetNames():
            names = sets.GetVariantSet(name).GetVariantNames()
            choices = [{**others, name: choice} for others in choices for choice in names]
        for chosen in choices:
            for name, choice in chosen.items():
                sets.SetSelection(name, choice)
            results = check(stage, rules=f"strict,{rule}", engine="both")
            failures = {result.name for result in results if result.outcome == "fail"}
            found[(path.name, *chosen.values())] = values(stage), failures
    return found


def values(stage):
    found = {}
    for each in Usd.PrimRange(stage.GetDefaultPrim(), Usd.TraverseInstanceProxies()):
        schemas = each.GetPrimTypeInfo().GetAppliedAPISchemas()
        found[str(each.GetPath())] = each.GetTypeName(), sorted(schemas)
        for attribute in each.GetAuthoredAttributes():
            if attribute.HasAuthoredValue():
                kind = attribute.GetPropertyStack()[0].typeName
                found[str(attribute.GetPath())] = str(kind), str(attribute.Get())
        for relationship in each.GetAuthoredRelationships():
            found[str(relationship.GetPath())] = relationship.GetTargets()
    return found


def test_every_fix_has_a_fault_here():
    assert set(FAULTS) == set(KINDS)


@pytest.mark.parametrize("arc", ARCS)
@pytest.mark.parametrize("name", FAULTS)
def test_nothing_but_the_declared_effect_changes(repo, name, arc):
    fault = FAULTS[name]
    for file, text in repository(fault, arc, random.Random(f"{name} {arc}")).items():
        repo.write(file, text)
    before = states(repo, fault.rule)
    result = repo.run(
        f"--usdphysics-fix={name}", f"--usdphysics-rules={fault.rule}", "--usdphysics-engine=both"
    )
    after = states(repo, fault.rule)
    assert before.keys() == after.keys()
    mended = 0
    for key, (old, old_failures) in before.items():
        new, new_failures = after[key]
        changed = {path for path in {*old, *new} if old.get(path) != new.get(path)}
        assert new_failures <= old_failures, key
        if changed:
            assert any(test.startswith(fault.rule) for test in old_failures - new_failures), key
            assert [
                path for path in changed if not re.fullmatch(f"/Robot/({fault.effect})", path)
            ] == []
            mended += 1
    assert bool(mended) == ("Fixed " in result.text)
    is_shared_alike = {file.partition(".")[0] for file, *_ in before} <= ALIKE
    assert mended or ("Refused" in result.text and not is_shared_alike)
