"""The macros that are read, and what each one stands for."""

from icl_verify.theory.letters import GREEK


def _each(meaning: str, macros: str) -> dict[str, str]:
    return {f"\\{macro}": meaning for macro in macros.split()}


def _words(meaning: str, words: str) -> dict[str, str]:
    return dict.fromkeys(words.split(", "), meaning)


LETTERS = {f"\\{name}": name for name in (*GREEK.values(), "ell", "varpi")}
LETTERS |= {f"\\var{name}": name for name in ("theta", "phi", "rho", "sigma", "kappa")}
LETTERS |= _each("eps", "epsilon varepsilon")
ACCENTS = _each("hat", "hat widehat") | _each("bar", "bar overline")
ACCENTS |= _each("tilde", "tilde widetilde") | _each("check", "check")
FONTS = _each("bf", "mathbf bm boldsymbol pmb vec bf") | _each("cal", "mathcal mathscr cal")
FONTS |= _each("bb", "mathbb mathbbm mathds Bbb") | _each("frak", "mathfrak")
UPRIGHT = _each("", "mathrm operatorname mathop mathit mathsf mathtt rm")
TEXT = _each("", "text textrm textup textnormal textit textsf textsc texttt textbf mbox emph")

# In the claim language's own signs. Those with a backslash have no single sign there.
RELATIONS = {"<": "<", ">": ">", "=": "==", r"\le": "<=", r"\ge": ">=", r"\ne": "!="}
RELATIONS |= {r"\lesssim": "<~", r"\gtrsim": ">~", r"\asymp": "~"}
RELATIONS |= {r"\preceq": "<<", r"\succeq": ">>", r"\prec": "<<", r"\succ": ">>"}
LINKS = {*RELATIONS, r"\in", r"\notin", r"\sim", ":=", r"\to"}
BREAKS = {r"\quad", "\\\\"}
JOINS = {",", ":", r"\land", r"\lor", r"\mid", r"\forall", r"\exists", r"\if", r"\implies", *BREAKS}
ARITHMETIC = {"+", "-", "/", r"\cdot", r"\vee", r"\wedge", r"\bmod", r"\over", r"\choose", ".."}

# Each is lexed as the item that it is another spelling of.
SPELLINGS = {
    **_each(r"\le", "leq leqslant leqq"),
    **_each(r"\ge", "geq geqslant geqq"),
    **_each(r"\ne", "neq"),
    **_each("<", "lt"),
    **_each(">", "gt"),
    **_each(r"\preceq", "preccurlyeq"),
    **_each(r"\succeq", "succcurlyeq"),
    **_each(":=", "coloneqq triangleq doteq"),
    **_each(":", "colon"),
    **_each(r"\to", "rightarrow longrightarrow"),
    **_each(r"\cdot", "times cdotp"),
    **_each("/", "div slash"),
    **_each("*", "ast star"),
    **_each(r"\top", "intercal"),
    **_each(r"\dots", "ldots cdots dotsc dotsb"),
    **_each(r"\frac", "dfrac tfrac cfrac nicefrac sfrac"),
    **_each(r"\binom", "dbinom tbinom"),
    **_each(r"\overset", "stackrel"),
    **_each(r"\underbrace", "overbrace"),
    **_each(r"\quad", "qquad"),
    **_each("\\\\", "atop"),
    **_each(r"\land", "cap"),
    **_each(r"\lor", "cup"),
    **_each(r"\implies", "Rightarrow Longrightarrow"),
    **_each(r"\neg", "lnot"),
    **_each(r"\subset", "subseteq"),
    **_each(r"\{", "lbrace"),
    **_each(r"\}", "rbrace"),
    **_each("[", "lbrack"),
    **_each("]", "rbrack"),
    **_each("|", "vert lvert rvert"),
    **_each(r"\|", "Vert lVert rVert"),
    **{letter: f"\\{name}" for letter, name in GREEK.items()},
    **{"≤": r"\le", "≥": r"\ge", "≠": r"\ne", "∈": r"\in", "∞": r"\infty", "−": "-", "’": "'"},
    **{"·": r"\cdot", "×": r"\cdot", "‖": r"\|", ";": ",", "...": r"\dots"},
}
PHRASES = {
    **_words(r"\forall", "for, for all, for every, for each, for any"),
    **_words(r"\if", "if, when, whenever, where, with, such that, s.t, provided that"),
    **_words(r"\land", "and"),
    **_words(r"\lor", "or"),
    **_words(r"\neg", "not"),
    **_words(r"\mid", "given"),
}

# An author may leave out their brackets, as in \log n.
BARE_FUNCTIONS = ("log", "ln", "exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "arctan")
BARE_FUNCTIONS_OF_MATRICES = ("det", "tr", "rank")
OPERATORS = {
    f"\\{name}": name for name in (*BARE_FUNCTIONS, "det", "max", "min", "sup", "inf", "arg", "Pr")
}
FUNCTION_NAMES = _words("tr", "Tr, trace, Trace") | _words("sign", "sgn, Sign")
FUNCTION_NAMES |= _words("relu", "ReLU") | _words("diag", "Diag") | _words("Pr", "Prob")
BIG_OPERATORS = {r"\sum": "sum", r"\prod": "prod"}
BIG_OPERATORS |= {name: name for name in ("max", "min", "sup", "inf", "argmin", "argmax", "mean")}

OTHERS = {r"\frac", r"\binom", r"\sqrt", r"\int", r"\nabla", r"\infty", r"\top", r"\prime", r"\pm"}
OTHERS |= {r"\underbrace", r"\overset", r"\dots", r"\neg", r"\subset", r"\setminus"}
KNOWN = {*LETTERS, *ACCENTS, *LINKS, *JOINS, *ARITHMETIC, *BIG_OPERATORS, *OTHERS} - {r"\if"}

WHY_NOT = {
    **_each(r"has no exact meaning. Write \lesssim, or a bound.", "ll gg approx simeq propto"),
    **_each("joins two claims. State each direction as a claim.", "iff Leftrightarrow"),
    **_each("has two readings. Give each sign its own relation.", "mp"),
    **_each(r"has two readings. Write \log_2 or \log_{10}.", "lg"),
    **_each("cannot be read. Use limits, with an O(...) claim.", "lim limsup liminf"),
    **_each("has two readings. Write =, or := for a definition.", "equiv"),
}
