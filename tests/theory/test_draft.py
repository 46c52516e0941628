"""`icl-verify draft`, on small manuscripts."""

import json
import tomllib
from pathlib import Path

import pytest

import icl_verify

EXAMPLE = Path(__file__).parents[2] / "examples" / "paper.tex"


@pytest.fixture
def draft(run, tmp_path):
    """The claims of a manuscript, by name."""

    def drafted(body, **others):
        (tmp_path / "paper").mkdir(exist_ok=True)
        for name, text in {"main.tex": body, **others}.items():
            (tmp_path / "paper" / name).write_text(text, encoding="utf-8")
        status, out, err = run("draft", tmp_path / "paper" / "main.tex")
        drafted.err, drafted.out = err, out
        if status:
            return status
        (tmp_path / "paper.toml").write_text(out, encoding="utf-8")
        assert all(x.is_draft for x in icl_verify.claims(tmp_path / "paper.toml"))
        return {claim["name"]: claim for claim in tomllib.loads(out)["claim"]}

    return drafted


def lemma(text, name="lemma"):
    return rf"\begin{{{name}}}{text}\end{{{name}}}"


def test_statements_get_the_numbers_that_latex_would_print(draft):
    claims = draft(
        r"\newtheorem{thm}{Theorem}[section]\newtheorem{lem}[thm]{Lemma}"
        r"\newtheorem{defn}[thm]{Definition}\newtheorem{cor}{Corollary}\newtheorem*{main}{Theorem}"
        rf"\section{{A}}{lemma('a', 'thm')}{lemma('a word', 'defn')}{lemma('b', 'lem')}"
        rf"\section*{{B}}{lemma('c', 'cor')}\section{{C}}{lemma('d', 'lem')}{lemma('e', 'main')}"
        f"% {lemma('no', 'lem')}\n\\iffalse {lemma('no', 'lem')} \\fi"
        rf"\appendix\section{{D}}{lemma('f', 'lem')}{lemma('g', 'cor')}"
    )
    numbered = ["theorem 1.1", "lemma 1.3", "corollary 1", "lemma 2.1", "theorem", "lemma A.1"]
    assert [*claims] == [*numbered, "corollary 2"]
    assert "# definition 1.2 (main.tex, line 1): a word" in draft.out


def test_a_claim_rests_on_what_its_proof_cites(draft):
    claims = draft(
        lemma(r"\label{a} \begin{equation} x \label{eq} \end{equation}")
        + lemma(r"By \ref{c}.", "proof")
        + r"\begin{restatable}{theorem}{again}\label{b} x \end{restatable}"
        + lemma(r"\label{c} x")
        + lemma(r"By \cref{b} and Figure~\ref{f}.", "proof")
        + r"\again*"
        + lemma(r"By \eqref{eq}.", "proof")
        + lemma(r"\label{d} x")
        + lemma(r"[Proof of Lemma~\ref{a}] Also by \ref{d}.", "proof")
    )
    below = {name: claim.get("rests_on") for name, claim in claims.items()}
    assert below == {
        "lemma 1": ["lemma 3", "lemma 4"],
        "theorem 2": ["lemma 1"],
        "lemma 3": None,
        "lemma 4": None,
    }
    assert "theorem 2, whose own proof leads back" in claims["lemma 3"]["notes"][0]


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        (r"\newcommand{\sq}[1]{#1^2}", r"\sq x"),
        (r"\newcommand*\pow[2][2]{#2^#1}", r"\pow{x}"),
        (r"\def\pow#1#2{#1^#2}\let\power\pow \def\pow{0}", r"\power x2"),
        (r"\newif\iflong \iflong \def\y{1} \else \def\y{\ensuremath{x^2}} \fi", r"\y"),
        (r"\newcommand{\y}[1][]{\ifthenelse{\equal{#1}{}}{x^2}{#1}}", r"\y"),
        (r"\usepackage{amsmath,own}", r"\own"),
        (r"\input{more} \begin{center} \def\own{1} \end{center}", r"\own"),
    ],
)
def test_the_authors_macros_are_expanded(draft, definition, use):
    files = dict.fromkeys(("own.sty", "more.tex"), r"\newcommand{\own}{x^2}")
    claims = draft(definition + lemma(rf"We have ${use}\ge 0$."), **files)
    assert claims["lemma 1"]["holds"].replace(" ", "") == r"$x^2\ge0$"


@pytest.mark.parametrize(
    "text",
    [r"\def\a{\b}\def\b{\a}\a", r"\def\a#1{\a{#1#1}}\a{x}", r"\def\a{\a\a}\a", r"\input{main}"],
)
def test_what_never_ends_is_refused(draft, text):
    assert (draft(text + lemma("x")), "without end" in draft.err) == (2, True)


@pytest.mark.parametrize("name", ["../private", "link", "{}/private.tex"])
def test_input_stays_inside_the_folder(draft, tmp_path, name):
    (tmp_path / "private.tex").write_text(lemma("private words"))
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / "link.tex").symlink_to(tmp_path / "private.tex")
    assert [*draft(rf"\input{{{name.format(tmp_path)}}}" + lemma("x"))] == ["lemma 1"]
    assert ("outside the paper's folder" in draft.err, "private words" in draft.out) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (r"For all $x > 0$, $\log x < x$.", {"where": "x > 0", "holds": r"\log x < x"}),
        (
            r"Let $Z \ge 0$ be a random variable. Then $\mathbb{E}[Z] \ge 0$.",
            {"let": r"Z \sim \mathrm{any}", "where": r"Z \ge 0", "holds": r"\mathbb{E}[Z] \ge 0"},
        ),
        (r"If $x > 2$, $x > 1$ and $x > 0$.", {"where": "x > 2", "holds": "x > 1$ and $x > 0"}),
        (
            r"For positive $a$, $b$ and $c$, we have $abc > 0$.",
            {"where": "a, b, c > 0", "holds": "abc > 0"},
        ),
        (
            r"For integers $m > n$, \[ m \ge n + 1. \]",
            {"let": r"m, n \in \mathbb{Z}", "where": "m > n", "holds": r"m \ge n + 1"},
        ),
        (
            r"Let $A$ be a positive definite $d \times d$ matrix. Then $\det A > 0$.",
            {"let": r"A \in \operatorname{pd}(d)", "holds": r"\det A > 0"},
        ),
        (
            r"Let $X \sim N(0, 1)$. With probability at least $1 - \delta$, $X \le 1/\delta$.",
            {"let": r"X \sim N(0, 1)", "probability": r"1 - \delta", "holds": r"X \le 1/\delta"},
        ),
    ],
)
def test_a_statement_in_plain_words_is_read_whole(draft, text, keys):
    claim = draft(lemma(text))["lemma 1"]
    read = claim.keys() & {"let", "where", "holds", "probability", "unread"}
    assert {key: "".join(claim[key])[1:-1] for key in read} == keys


@pytest.mark.parametrize(
    "text",
    [
        r"There exists $x$ such that $x > 1$.",
        r"With high probability, $x \le 1$.",
        r"We have $x > 0$ if and only if $x^3 > 0$.",
        r"Then $x \le 0$ or $x \ge 0$.",
        r"The function $g = x^2$ is convex.",
        r"We have $x^3 \ge x$ for $x \ge 0$ and $x^2 \ge x$ for $x \ge 3$.",
        r"For some constant $C$, we have $x \le C$.",
        r"We have $\Phi(X) \le 1$.",
        r"We have $|S| \ge 1$.",
    ],
)
def test_what_the_words_change_is_not_read_and_not_lost(draft, text):
    claim = draft(lemma(text))["lemma 1"]
    assert ("holds" in claim, "where" in claim, claim["text"]) == (False, False, text)


def test_a_draft_accuses_nobody_until_its_mark_is_removed(run, tmp_path):
    path, page = tmp_path / "paper.toml", tmp_path / "page.md"
    assert run("draft", EXAMPLE, "-o", path).status == 0
    status, out, _ = run("check --json", path, "--referee", page)
    true, false, unfinished = json.loads(out)
    assert (status, '"fail"' in out, '"pass"' in out) == (3, False, False)
    assert ("breaks" in true["headline"], "breaks: at d = 1" in false["headline"]) == (False, True)
    assert "both lie in the unit ball" in unfinished["gist"][0]["text"]
    assert ("Not reviewed" in page.read_text(), "Faults" in page.read_text()) == (True, False)
    path.write_text(path.read_text().replace("draft = true\n", "", 2))
    assert [x.verdict for x in icl_verify.check(path)] == ["pass", "fail", "inconclusive"]


def test_a_claim_with_no_formula_has_to_stay_a_draft(run, draft, tmp_path):
    draft(lemma("All minima are global."))
    path = tmp_path / "paper.toml"
    assert run("check", path).status == 3
    assert "All minima are global" in run("show", path).out
    path.write_text(path.read_text().replace("draft = true\n", ""))
    assert run("check", path).status == 2


def test_only_an_unedited_draft_is_written_over(run, tmp_path):
    path = tmp_path / "paper.toml"
    assert [run("draft", EXAMPLE, "-o", path).status for _ in range(2)] == [0, 0]
    path.write_text(edited := path.read_text().replace("c > 0", "c > 1"))
    assert (run("draft", EXAMPLE, "-o", path).status, path.read_text()) == (2, edited)


@pytest.mark.parametrize(("encoding", "ending"), [("cp1252", "\r\n"), ("utf-8-sig", "\r")])
def test_a_file_as_editors_save_it_gives_the_same_draft(run, tmp_path, encoding, ending):
    text = EXAMPLE.read_text().replace("Young's", "Hölder's")
    drafts = []
    for content in (text.encode(), text.replace("\n", ending).encode(encoding)):
        (tmp_path / "paper.tex").write_bytes(content)
        drafts.append(run("draft", tmp_path / "paper.tex").out)
    assert (drafts[0], "Hölder" in drafts[0]) == (drafts[1], True)
