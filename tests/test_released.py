"""What users wrote against release 7ca6cc5 keeps working."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from icl_verify.theory import find

PROGRAM = Path(__file__).parent / "released" / "program.py"
NAMES = {
    "icl_verify": (
        "InputError __version__ check claims evaluate fit judge latex load save save_plots solve"
    ),
    "icl_verify.theory": (
        "Above AtLeast AtLeastOrder AtMost AtMostOrder Below Claim Equal InWords SameOrder "
        "Statement find statements"
    ),
    "icl_verify.verify": "Basis Finding Referee Report Role Verdict",
    "icl_verify.checks": "Lab Setup Sweep sweep_trial tail_trial",
    "icl_verify.estimators": "Prompts attack gap rademacher regression_prompts risk",
    "icl_verify.testing": "assert_bound assert_scaling assert_verified",
}
LABELS = {
    "he-xing": {
        "proposition": "3.1 4.1 4.2 4.3 C.1",
        "assumption": "4.1 4.2 4.3 C.1 D.1",
        "theorem": "4.1 4.2 4.3 4.4",
        "lemma": "4.1 4.2 4.3 4.4 B.1 B.2 B.3 B.4 B.5 C.1 C.2 D.1",
        "definition": "4.1 A.1 A.2 A.3 A.4 D.1",
        "observation": (
            "subadditivity phi-limit phi-monotone clean-penalty adversarial-penalty gap-falls "
            "encoding-gap rotary-gap attack-gap attack-encoding-gap bias-term gram-shift "
            "sub-gaussian rotary"
        ),
        "remark": "B.1",
    },
    "song": {
        "assumption": "1",
        "observation": (
            "simplified-attention sample-sizes prompt-length kernel-baseline descent-baseline "
            "main-gradient"
        ),
        "theorem": "1 8",
        "definition": "2",
        "lemma": "3 4 5 6 10 11 13 15 16 18 19 21 22 23",
        "corollary": "7 12 17",
        "proposition": "9 14 20 24",
    },
}


def test_a_program_for_the_release_still_runs(tmp_path):
    done = subprocess.run([sys.executable, PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("All is as it was released.\n")


@pytest.mark.parametrize("module", NAMES)
def test_every_released_name_is_public_and_in_the_program(module):
    used = set()
    for node in ast.walk(ast.parse(PROGRAM.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module == module:
            used |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == module.split(".")[-1]:
            used.add(node.attr)
    assert set(NAMES[module].split()) <= used & set(import_module(module).__all__)


def test_every_bare_label_keeps_its_paper():
    released = {
        f"{kind} {number}": paper
        for paper, kinds in LABELS.items()
        for kind, numbers in kinds.items()
        for number in numbers.split()
    }
    assert len(released) == 78
    assert {find(label).label: find(label).paper.key for label in released} == released
