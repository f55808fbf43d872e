"""Which folders the command looks into."""

from pytest_usdphysics.cli import main

from stages import LOOSE, SOUND


def test_the_command_leaves_out_only_hidden_folders_and_environments(repo, capsys):
    checked = ["build", "dist", "venv", "node_modules", "a/build"]
    for folder in [*checked, ".hidden", "env", "conda"]:
        repo.write(f"assets/{folder}/r.usda", LOOSE)
    repo.write("assets/sound.usda", SOUND)
    repo.write("assets/env/pyvenv.cfg", "")
    repo.write("assets/conda/conda-meta/history", "")
    assert main(["check", "--workers=0", "assets"]) == 1
    said = capsys.readouterr().out
    assert all(f"assets/{folder}/r.usda" in said for folder in checked)
    assert not any(f"assets/{folder}/" in said for folder in (".hidden", "env", "conda"))
