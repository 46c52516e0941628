"""Reads exponents and constant factors off an expression."""

from sympy import Basic, Dummy, Expr, Mul, S, Symbol, expand_log, limit, log


def limiting_exponent(expression: Expr, variable: Symbol, toward: Expr = S.Infinity) -> Expr:
    """The limit of the log-log slope in `variable`. A logarithmic factor adds 0."""
    x = Dummy(positive=True)
    return (
        sum(
            (_factor_exponent(factor.xreplace({variable: x}), x, toward))
            for factor in Mul.make_args(expression)
            if factor.has(variable)
        )
        + S.Zero
    )


def _factor_exponent(factor: Expr, x: Symbol, toward: Expr) -> Expr:
    # One factor at a time: the limit of a whole product can take SymPy seconds.
    base, power = factor.as_base_exp()
    if power.has(x):
        base, power = factor, S.One
    return power * limit(x * base.diff(x) / base, x, toward).cancel()


def without_constants(product: Expr) -> Expr:
    """The same order of magnitude with no numeric factor, as O(.) writes it."""
    product = with_whole_powers_in_logs(product)
    return Mul(*(factor for factor in Mul.make_args(product) if not factor.is_number))


def with_whole_powers_in_logs(expression: Basic) -> Basic:
    """log(sqrt(t/r)) becomes log(t/r)/2, which shows it to be of the same order as log(t/r)."""

    def rewritten(argument: Expr) -> Expr:
        factor, _ = expand_log(log(argument)).as_content_primitive()
        return factor * log(argument ** (1 / factor))

    return expression.replace(log, rewritten)
