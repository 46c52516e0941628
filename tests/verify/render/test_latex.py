"""The LaTeX, through a real pdflatex."""

import subprocess
import unicodedata

import pytest
from pylatexenc.latexencode import get_builtin_uni2latex_dict

import icl_verify
from icl_verify import api
from icl_verify.theory import statements
from icl_verify.theory.typeset.escaping import escape, symbol_latex
from icl_verify.theory.typeset.latex import article


@pytest.fixture
def compiled(program, tmp_path):
    """The text of the pages, once they have compiled cleanly."""

    def compile_(source):
        pdflatex, pdftotext = program("pdflatex"), program("pdftotext")
        (tmp_path / "a.tex").write_text(source, encoding="utf-8")
        for _ in range(2):  # long tables settle their widths on the second run
            command = [pdflatex, "-interaction=nonstopmode", "-no-shell-escape", "a.tex"]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        log = (tmp_path / "a.log").read_text(encoding="latin-1").splitlines()
        faults = ("!", "Overfull", "Missing character", "LaTeX Warning: Label `")
        assert ([each for each in log if each.startswith(faults)], done.returncode) == ([], 0)
        text = subprocess.check_output([pdftotext, "a.pdf", "-"], cwd=tmp_path, encoding="utf-8")
        return " ".join(text.split())

    return compile_


@pytest.mark.parametrize("flags", ["", "--expand"])
def test_the_article_has_every_statement_under_its_own_number(run, compiled, flags):
    text = compiled(run(f"latex --all --standalone {flags}").out)
    for each in statements():
        assert each.name in text
        assert (f"{each.name} (corrected)" in text) == bool(each.corrected)


def test_the_equations_compile(run, compiled):
    assert "provided that" in compiled(article(run("latex --all").out))


def test_the_tables_of_every_paper_compile(referee, compiled, tmp_path):
    icl_verify.save(referee.judge_all(), tmp_path / "tables.tex", standalone=True)
    text = compiled((tmp_path / "tables.tex").read_text())
    assert all(each.label.lower() in text.lower() for each in statements())


@pytest.mark.parametrize("paper", ["he-xing", "song", "zhang"])
def test_the_referees_page_compiles_with_every_fault(referee, compiled, paper):
    reports = referee.judge_all(paper)
    text = compiled(api.referee_page(reports, "tex"))
    faults = [report for report in reports if report.severity]
    assert text.count("To see it again") == len(faults) > 0
    assert all(report.provenance.command in text for report in faults)


def test_users_names_stay_text(run, compiled, odd_claims, odd_reports, tmp_path):
    icl_verify.save(odd_reports, tmp_path / "tables.tex", standalone=True)
    for source in (
        run("latex --standalone", odd_claims).out,
        (tmp_path / "tables.tex").read_text(),
    ):
        text = compiled(source)
        assert all(each in text for each in ("<script>alert(1)", "100% of a", r"& \input{x} $y"))
    assert "provided that" in compiled(article(run("latex", odd_claims).out))
    assert r"& \input{x} $y" in compiled(api.referee_page(odd_reports, "tex"))


def test_every_character_compiles_as_text_and_in_a_name(compiled):
    # Any other character is written as its code point.
    codes = {*range(256), *get_builtin_uni2latex_dict()}
    codes |= {code for code in range(0x20000) if unicodedata.decomposition(chr(code))}
    codes.remove(0xFDFA)  # a whole phrase, too wide for a name
    lines = [
        rf"{escape(f'{sign}a {sign}{sign}')} ${symbol_latex(f'a{sign}')}$"
        for sign in map(chr, sorted(codes))
    ]
    source = article("\\raggedright\n" + "\n\n".join(lines))
    assert source.isascii()
    compiled(source)


def test_letters_and_signs_print_as_themselves(compiled):
    text = compiled(article(escape("Größe Erdős Szűcs ȳ ε ≤ ∀ Ж")))
    assert unicodedata.normalize("NFC", text).startswith("Größe Erdős Szűcs ȳ ε ≤ ∀ (U+0416)")


def test_phi_keeps_its_name_unless_it_is_expanded(run):
    assert r"\Phi(\varepsilon, t, d)" in run("latex theorem 4.4").out
    assert r"\Phi" not in run("latex theorem 4.4 --expand").out


def test_a_theorem_environment_has_a_label_and_its_hypotheses_first(run):
    out = run("latex lemma D.1 --environment theorem --corrected").out
    assert out.startswith(r"\begin{lemma}")
    assert out.index(r"\label{he-xing:lemma-D.1-corrected}") < out.index(r"Suppose that $t >")
    assert run("latex lemma B.1 --corrected").status == 2


@pytest.mark.parametrize(
    ("holds", "shown"), [("2*3^d >= 1", r"2 \cdot 3^{d}"), ("1.69 + d^2 >= 1", "1.69")]
)
def test_numbers_are_exported_as_they_are_meant(run, claim_file, holds, shown):
    assert shown in run("latex", claim_file(holds, "d >= 0")).out
