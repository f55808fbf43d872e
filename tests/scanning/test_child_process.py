"""A child process answers, or its failure is told apart: a hang, a death, or no Python."""

import os

import pytest

from pytest_usdphysics.scanning.child_process import ChildProcess, Died, TimedOut

SERVER = """
import sys

def serve(parent):
    while (word := parent.receive(str)) != "die":
        print("noise that is no answer", flush=True)
        if word != "hang":
            parent.send(word.upper().encode())
    sys.exit("std::bad_alloc")
"""


def test_answers_a_hang_and_a_death(tmp_path, monkeypatch):
    (tmp_path / "shouting_server.py").write_text(SERVER)
    monkeypatch.syspath_prepend(tmp_path)
    child = ChildProcess("shouting_server", os.environ)
    try:
        assert child.ask("one", 60) == b"ONE"
        with pytest.raises(TimedOut):
            child.ask("hang", 0.05)
        assert child.ask("two", 60) == b"TWO"
        for word in ("die", "anyone there?"):
            with pytest.raises(Died) as death:
                child.ask(word, 60)
            assert (death.value.how, death.value.last_words) == ("exit code 1", "std::bad_alloc")
            assert death.value.ran_out_of_memory
    finally:
        child.kill()
