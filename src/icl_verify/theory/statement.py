"""A result of a paper, as data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from sympy import Basic, Expr, Rational, S, Symbol, sympify
from sympy.logic.boolalg import Boolean

from icl_verify.errors import InputError
from icl_verify.notebook import VIEWS
from icl_verify.theory.claims import BY_RELATION, Claim, InWords
from icl_verify.theory.conditions import Clause
from icl_verify.theory.expressions import additive_terms, at_a_point, unfold
from icl_verify.theory.objects.symbolic import as_sympy
from icl_verify.theory.objects.terms import Lemma

MAIN = "the claim"  # the name of a statement's first conclusion
LIMITS = dict.fromkeys(("0", "zero"), S.Zero) | dict.fromkeys(("inf", "infinity", "∞"), S.Infinity)


def capitalised(text: str) -> str:
    """Unlike str.capitalize, this leaves the C of "lemma C.1" alone."""
    return text[:1].upper() + text[1:]


def chosen_by_name(wanted: str, names: Sequence[str], source: str) -> int:
    """The place of `wanted` among the names in a user's file. Letter case may differ."""
    for form in (str, str.lower):
        if (typed := form(" ".join(wanted.split()))) in (known := [form(x) for x in names]):
            return known.index(typed)
    nearest = get_close_matches(wanted, names, n=1, cutoff=0)[0]
    raise InputError(f"{source} has nothing called {wanted!r}. Did you mean {nearest!r}?")


def claims_of(lemma: Lemma) -> list[Claim]:
    """Its conclusions in SymPy."""
    kinds = BY_RELATION | {"<<": BY_RELATION["<="], ">>": BY_RELATION[">="]}
    return [kinds[x.relation](as_sympy(x.lhs), as_sympy(x.rhs)) for x in lemma.conclusions]


class Notation(NamedTuple):
    """What a symbol means, and how the paper writes it where that differs from its name."""

    meaning: str
    text: str | None = None
    latex: str | None = None
    is_quantity: bool = False  # measured, so it never stands for just any number
    formula: str = ""  # that defines it, as text


@dataclass(frozen=True, kw_only=True)
class Citation:
    authors: str
    title: str
    reference: str

    @property
    def byline(self) -> str:
        return self.authors or self.title

    @property
    def venue(self) -> str:
        """As it follows the title."""
        return f" ({self.reference})" if self.reference else ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Paper(Citation):
    """With `keeps_bare_labels`, its labels need no key even where another paper has them too."""

    key: str
    notation: Mapping[Symbol, Notation]  # in the order that factors of a product are written
    keeps_bare_labels: bool = False

    # Two papers with one title are still two papers.
    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def citation(self) -> Citation:
        return Citation(authors=self.authors, title=self.title, reference=self.reference)


class Glossary(dict[Symbol, Notation]):
    """Makes a paper's symbols, and keeps their notation in the order that they were made."""

    def symbol(
        self, name: str, meaning: str, text: str = "", latex: str = "", **domain: bool
    ) -> Symbol:
        """`name` is what the command line takes. It is positive unless `domain` says more."""
        symbol = Symbol(name, **(domain or {"positive": True}))
        self[symbol] = Notation(meaning, text or None, latex or None)
        return symbol

    def count(self, name: str, meaning: str, text: str = "", latex: str = "") -> Symbol:
        return self.symbol(name, meaning, text, latex, positive=True, integer=True)

    def quantity(self, name: str, latex: str, meaning: str, formula: str = "") -> Symbol:
        """Something that is measured, not chosen. It prints as its name, defined by `formula`."""
        symbol = Symbol(name, real=True)
        self[symbol] = Notation(meaning, latex=latex, is_quantity=True, formula=formula)
        return symbol


@dataclass(frozen=True, kw_only=True)
class Definitions:
    """Lines of the claim language, which say what `symbols` are in terms of objects and laws.

    largest  the symbols that stand for the largest value that any of those objects give them
    printed  reads the printed claim as a lemma, which is too slow to do for every command
    """

    let: tuple[str, ...]
    where: tuple[str, ...]
    symbols: tuple[Symbol, ...]
    largest: tuple[Symbol, ...]
    printed: Callable[[], Lemma]


@dataclass(frozen=True)
class Step:
    """One line of a proof. In the bound so far, the claim's left side gives way to its right side.

    The step is justified `by` a statement, or else it is algebra, to be checked under `assuming`.
    """

    name: str
    claim: Claim
    by: "Statement | None" = None
    assuming: Sequence[Boolean] = ()


@dataclass(frozen=True, kw_only=True)
class Proof:
    """Steps from a statement's left side to a bound, which should imply its right side."""

    steps: Sequence[Step]
    assuming: Sequence[Boolean] = ()  # for that last comparison
    constants: Sequence[Symbol] = ()  # that the statement absorbs

    def bound_on(self, quantity: Expr) -> Expr:
        for step in self.steps:
            changed = quantity.xreplace({step.claim.lhs: step.claim.rhs})
            if changed == quantity:
                raise ValueError(f"The step {step.name!r} does not apply to {quantity}.")
            quantity = changed
        return quantity


@dataclass(frozen=True, kw_only=True, eq=False)
class Statement:
    """A claim with all that is needed to judge it. Everything else is derived from these fields.

    also         further conclusions, by name
    probability  the least probability with which the claim is said to hold
    assuming     hypotheses that can be tested at a point, by name
    given        hypotheses in words
    where        what some symbols stand for
    constants    symbols that the statement leaves free; they count as 1 unless given
    exists       positive absolute constants: it claims that some values of them will do
    up_to_logs   symbols whose logarithms, to any power, a soft-O claim leaves out
    limits       where each variable is headed. A formula is claimed only near those limits.
    rests_on     the statements that its proof uses
    proof        that proof, step by step
    corrected    a repaired form, whose notes say how it serves the results that use this one
    suffices     of such a form: whether their proofs go through with it; None if that is not known
    was_meant    of such a form: it only writes out what the authors plainly had in mind
    departures   each hypothesis that is added, dropped or replaced, and each reading that decides
    readings     other forms that the text may have meant, by name. They are shown as context.
    defence      the best that can be said for it, should it not pass
    notes        how else the printed text was read

    A claim file also fills in these:

    big_o        its claims that were written with O(.), unless the file named all their limits
    domains      where each claim and hypothesis was defined as typed, before SymPy cancelled
    measured_in  the table or the experiment that has its values
    defined      what its quantities are, if it is written in a glossary's symbols
    derived      which of its symbols were illegible. A breach is then no fault of the authors'.
    used_by      the labels of the file's statements that rest on it, directly or not
    decimals     the numbers that were typed with a decimal point, and are printed so
    lemma        all that it says, if it has sums, vectors or matrices. Its claims come from that.
    printed      its text in the paper
    is_draft     nobody has yet checked it against that text, so it can neither pass nor fail
    """

    label: str
    title: str
    claim: Claim | InWords
    paper: Paper | None = None
    source: str = ""
    also: Mapping[str, Claim] = field(default_factory=dict)
    probability: Expr | None = None
    assuming: Mapping[str, Boolean] = field(default_factory=dict)
    given: Sequence[str] = ()
    where: Mapping[Symbol, Expr] = field(default_factory=dict)
    constants: Sequence[Symbol] = ()
    exists: Sequence[Symbol] = ()
    up_to_logs: Sequence[Symbol] = ()
    limits: Mapping[Symbol, Expr] = field(default_factory=dict)
    rests_on: Sequence["Statement"] = ()
    proof: Proof | None = None
    corrected: "Statement | None" = None
    suffices: bool | None = None
    was_meant: bool = False
    departures: Sequence[str] = ()
    readings: Mapping[str, "Statement"] = field(default_factory=dict)
    defence: str = ""
    notes: Sequence[str] = ()
    big_o: Sequence[Claim] = ()
    domains: Mapping[Claim | Boolean, Sequence[Clause]] = field(default_factory=dict)
    measured_in: str = ""
    defined: Definitions | None = None
    derived: str = ""
    used_by: Sequence[str] = ()
    decimals: frozenset[Expr] = frozenset()
    lemma: Lemma | None = None
    printed: str = ""
    is_draft: bool = False

    def __post_init__(self) -> None:
        """A plain Python number is welcome wherever a formula is."""
        if odd := [name for name, claim in self.also.items() if not isinstance(claim, Claim)]:
            raise InputError(f"The conclusion {odd[0]!r} must be a formula, such as AtMost(a, b).")
        ends = {name: LIMITS.get(end, end) for name, end in self.limits.items()}
        for name, given in (("assuming", self.assuming), ("where", self.where), ("limits", ends)):
            object.__setattr__(self, name, {key: _symbolic(x) for key, x in given.items()})
        if self.probability is not None:
            object.__setattr__(self, "probability", _symbolic(self.probability))
        added = self.assuming or self.where or self.constants or self.exists or self.limits
        if self.lemma and (
            added or self.probability or [*self.claims.values()] != claims_of(self.lemma)
        ):
            raise InputError(f"{self.name} cannot be changed in SymPy. Use icl_verify.claim(...).")

    def __repr__(self) -> str:
        return f"<Statement {self.label}: {self.title}>"

    def _repr_latex_(self) -> str | None:
        return VIEWS["statement"](self)

    @property
    def kind(self) -> str:
        """A user's claim may be called anything, so its first word says nothing."""
        is_labelled = self.paper or (isinstance(self.claim, InWords) and not self.is_draft)
        return self.label.partition(" ")[0].lower() if is_labelled else "claim"

    @property
    def defined_symbols(self) -> set[Symbol]:
        """The symbols that it defines itself, by a formula or in the claim language."""
        return {*self.where, *(self.defined.symbols if self.defined else ())}

    @property
    def has_notation(self) -> bool:
        """Are its symbols those of a glossary, and not names that were typed in a file?"""
        return bool(self.paper and self.paper.notation)

    @property
    def name(self) -> str:
        """The label as it starts a sentence."""
        return capitalised(self.label) if self.paper else f'"{self.label}"'

    @property
    def full_label(self) -> str:
        """With its paper's key, as in "song:theorem 1"."""
        return f"{self.paper.key}:{self.label}" if self.paper else self.label

    @property
    def formula(self) -> Claim:
        if isinstance(self.claim, InWords):
            raise InputError(
                f"{self.name} has no formula. Read it with: icl-verify show {self.label}"
            )
        return self.claim

    @property
    def bound(self) -> Expr:
        """The right side in plain SymPy."""
        return unfold(self.formula.rhs)

    @property
    def terms(self) -> dict[str, Expr]:
        """Named parts that add up to `bound`."""
        return {name: unfold(term) for name, term in additive_terms(self.formula.rhs).items()}

    @property
    def expressions(self) -> list[Basic]:
        claims = [claim for claim in (self.claim, *self.also.values()) if isinstance(claim, Claim)]
        sides = [side for claim in claims for side in (claim.lhs, claim.rhs)]
        chance = [] if self.probability is None else [self.probability]
        return [*sides, *chance, *self.assuming.values(), *self.where, *self.where.values()]

    @property
    def claims(self) -> dict[str, Claim]:
        """Every conclusion that is a formula, by name."""
        named = {MAIN: self.claim} if isinstance(self.claim, Claim) else {}
        for name, claim in self.also.items():
            while name == MAIN or name in named:
                name = f"also: {name}"
            named[name] = claim
        return named

    @property
    def symbols(self) -> set[Symbol]:
        return set().union(*(expression.free_symbols for expression in self.expressions))

    @property
    def supports(self) -> list["Statement"]:
        """All that it rests on, directly or not."""
        below = (found for each in self.rests_on for found in (each, *each.supports))
        return list(dict.fromkeys(below))

    @property
    def repaired(self) -> "Statement":
        """Its corrected form, if it has one."""
        return self.corrected or self

    def with_bound(self, bound: Expr) -> "Statement":
        """A variant with another right side, to be judged by the same check."""
        return replace(self, claim=replace(self.formula, rhs=bound))

    def cited(self, name: str, values: Mapping[Expr, Expr] | None = None) -> Step:
        """The claim as a step of a proof, with `values` put in for its symbols."""
        lhs, rhs = (side.xreplace(values or {}) for side in (self.formula.lhs, self.formula.rhs))
        return Step(name, replace(self.formula, lhs=lhs, rhs=rhs), by=self)

    def with_correction(self, **changes: Any) -> "Statement":
        """This statement, with a corrected form that differs from it in `changes`."""
        label = f"{self.label} (corrected)"
        fields: dict[str, Any] = {"also": {}, "rests_on": (), "source": "", "notes": ()}
        fields |= {"departures": (), "readings": {}, "defence": ""} | changes
        return replace(self, corrected=replace(self, label=label, **fields))

    def broken_hypotheses(self, point: Mapping[Symbol, Expr]) -> list[str]:
        """Names of the hypotheses that are false at `point`. An undecided one is not listed."""
        return [name for name, hypothesis in self.assuming.items() if _is_false(hypothesis, point)]


def _symbolic(value: Any) -> Any:
    if isinstance(value, str):
        raise InputError(f"Write {value!r} in SymPy, and not as text.")
    is_decimal = isinstance(value, float) and math.isfinite(value)
    return Rational(str(value)) if is_decimal else sympify(value, strict=True)


def _is_false(hypothesis: Boolean, point: Mapping[Symbol, Expr]) -> bool:
    try:
        return bool(at_a_point(unfold(hypothesis), point) == False)  # noqa: E712 - SymPy's false
    except TypeError:  # a side is complex or undefined there
        return True
