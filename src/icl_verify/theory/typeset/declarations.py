"""A user's statement's objects and constants in LaTeX, so that an export says all that it does."""

from collections.abc import Iterable, Iterator

from sympy import S

from icl_verify.theory.objects.symbolic import size_term
from icl_verify.theory.objects.terms import Function, Lemma, Random, Relation, Term, Unknown
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.escaping import symbol_latex
from icl_verify.theory.typeset.terms import written

_SETS = {
    "real": r"\mathbb{{R}}",
    "integer": r"\mathbb{{Z}}",
    "vector": r"\mathbb{{R}}^{{{}}}",
    "matrix": r"\mathbb{{R}}^{{{} \times {}}}",
    "psd": r"\mathbb{{S}}^{{{}}}_{{+}}",
    "pd": r"\mathbb{{S}}^{{{}}}_{{++}}",
    "symmetric": r"\operatorname{{Sym}}({})",
    "orthogonal": r"\operatorname{{O}}({})",
    "simplex": r"\operatorname{{simplex}}({})",
    "permutation": r"\mathfrak{{S}}_{{{}}}",
}


def declarations(statement: Statement) -> list[str]:
    """A built-in paper has its glossary instead."""
    if statement.lemma:
        return [*_of_a_lemma(statement.lemma)]
    symbols = set() if statement.has_notation else statement.symbols - {*statement.exists}
    members = [
        (x.name, "integer" if x.is_integer else "real") for x in symbols - {*statement.where}
    ]
    # The constant that a hypothesis hides is positive, though no line says so.
    bounded = {side for test in statement.assuming.values() for side in test.args}
    hidden = {x.name for x in statement.constants if x.is_positive and x not in bounded}
    return _grouped(
        (symbol_latex(name), _SETS[kind].format() + "_{>0}" * (name in hidden))
        for name, kind in sorted(members)
    )


def provisos(statement: Statement) -> Iterator[str]:
    """Sentences on its constants and its limits."""
    if statement.has_notation:
        return
    if lemma := statement.lemma:
        exists, constants, limits = [*lemma.exists], sorted(lemma.constants), lemma.limits
    else:
        exists, constants = (
            [x.name for x in own] for own in (statement.exists, statement.constants)
        )
        limits = {x.name: end == S.Infinity for x, end in statement.limits.items()}
    if lemma and (len(lemma.randoms) > 1 or any(x.spans for x in lemma.randoms.values())):
        yield "The draws are independent."
    if exists:
        noun = "are absolute constants" if exists[1:] else "is an absolute constant"
        yield f"Here ${', '.join(map(symbol_latex, exists))} > 0$ {noun}."
    if constants:
        yield f"The constant may depend on ${', '.join(map(symbol_latex, constants))}$."
    if limits:
        ends = (
            rf"${symbol_latex(x)} \to {_INFINITY if is_up else 0}$" for x, is_up in limits.items()
        )
        yield f"This holds as {' and '.join(ends)}."
    terms = (x for y in (*lemma.conclusions, *lemma.hypotheses) for x in y.terms) if lemma else ()
    shown = (x.data for x in lemma.parts(*terms) if x.op == "alias") if lemma else ()
    if any(x.is_call("normal_cdf") for x in shown):
        yield r"Here $\Phi$ is the standard normal distribution function."


_INFINITY = r"\infty"


def _grouped(members: Iterable[tuple[str, str]], sign: str = r"\in") -> list[str]:
    groups: dict[str, list[str]] = {}
    for head, tail in members:
        groups.setdefault(tail, []).append(head)
    return [f"{', '.join(heads)} {sign} {tail}" for tail, heads in groups.items()]


def _of_a_lemma(lemma: Lemma) -> Iterator[str]:
    whole = ((symbol_latex(name), _SETS["integer"].format()) for name in lemma.sizes)
    unknowns = (x for x in lemma.unknowns.values() if x.name not in lemma.exists)
    yield from _grouped([*whole, *((_head(x), _set(x.kind, x)) for x in unknowns)])
    yield from map(_function, lemma.functions.values())
    families: dict[str, list[Random]] = {}
    for random in lemma.randoms.values():
        families.setdefault(random.family, []).append(random)
    yield from map(_drawn, families.values())


def _set(kind: str, unknown: Unknown) -> str:
    return _SETS[kind].format(*(written(size_term(x), latex=True) for x in unknown.entry_shape))


def _head(unknown: Unknown) -> str:
    if not unknown.spans:
        return symbol_latex(unknown.name)
    firsts = [Term("digits", data=str(first)) for first, _ in unknown.spans]
    ends = (Term("member", (*x,), unknown.name) for x in (firsts, [x for _, x in unknown.spans]))
    return r", \dots, ".join(written(end, latex=True) for end in ends)


def _function(function: Function) -> str:
    power = "".join(f"^{{{written(size_term(x), latex=True)}}}" for x in function.domain)
    properties = (
        rf"({written(x, latex=True)})\text{{-{word}}}"
        if x and x.args
        else rf"{written(x, latex=True)}\text{{-{word}}}"
        if x
        else rf"\text{{{word}}}"
        for name, x in function.properties.items()
        for word in [name.replace("_", " ").replace("lip", "Lip")]
    )
    head = rf"{symbol_latex(function.name)} : \mathbb{{R}}{power} \to \mathbb{{R}}"
    return r",\ ".join([head, *properties])


def _drawn(family: list[Random]) -> str:
    first = family[0]
    assert first.shown
    law, ranges = first.shown
    if ranges:
        one = Term("member", tuple(span.index for span in ranges), first.name)
        return written(Relation(one, "drawn", law, ranges), latex=True)
    kind = ("", "vector", "matrix")[len(first.entry_shape)]
    is_several = family[1:] or first.cells
    sign = r"\overset{\text{iid}}{\sim}" if is_several and not kind else r"\sim"
    typed = rf" \in {_set(kind, first)}" if kind else ""
    return f"{', '.join(map(_head, family))}{typed} {sign} {written(law, latex=True)}"
