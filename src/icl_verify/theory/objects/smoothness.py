"""Whether a term is one formula everywhere, or may have a kink or a jump."""

from icl_verify.theory.objects.terms import Lemma, Term

_OPERATIONS = "name member bound alias add times divide matmul transpose entry list expect"
_CALLS = ("exp", "expm", "sin", "cos", "inv", "det", "diag")


def is_analytic(lemma: Lemma, *terms: Term) -> bool:
    """In the unknowns, wherever it is defined. False if that is not plain."""
    parts = list(lemma.parts(*terms))
    squares = {x for x in parts if x.op == "power" and (x.args[1].value or 1) % 2 == 0}

    def is_squared(norm: Term) -> bool:
        users = (x for x in parts if x.op != "alias" and norm in (y.meaning for y in x.children))
        is_a_side = norm in (term.meaning for term in terms)
        return not (norm.args[1:] or is_a_side) and squares.issuperset(users)

    def is_plain(part: Term) -> bool:
        if part.op in ("power", "matrix_power"):
            return part.args[1].is_whole
        if part.op == "over":
            return part.data in ("sum", "mean", "prod", "list")
        if part.is_call("norm"):
            return is_squared(part)
        return part.op in _OPERATIONS.split() or part.is_call(*_CALLS)

    return all(is_plain(part) for part in parts if part.names - lemma.sizes.keys())
