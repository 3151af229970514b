"""Rewrites that keep expressions in H accurate in its tails."""

from functools import lru_cache

from sympy import QQ, Add, Expr, Function, Mul, S, erf, erfc, exp, log, preorder_traversal, ring, sqrt

from derive.core.special import H, logH

H_between, H_scaled, by_sign = map(Function, ("H_between", "H_scaled", "by_sign"))
#: Larger exponents are not multiplied out in search of cancellation.
MAX_EXPANDED_NODES = 200


def complementary_error_function(node: Expr) -> Expr | None:
    return 2 * H(sqrt(2) * node.args[0]) if isinstance(node, erfc) else None


def difference_of_tails(node: Expr) -> Expr | None:
    """c·H(a) − c·H(b) = c·P(a < t < b), c − c·H(a) = c·H(−a), and c ± c·erf(x) = 2c·H(∓√2 x)."""
    if not node.is_Add:
        return None
    terms = set(node.args)
    tails: dict[Expr, Expr] = {}
    for term in node.args:
        for factor in Mul.make_args(term):
            if not isinstance(factor, H | erf | erfc):
                continue
            c, x = term / factor, factor.args[0]
            if isinstance(factor, erf):
                for side in (1, -1):
                    if side * c in terms:
                        return Add(*terms - {term, side * c}, 2 * side * c * H(-side * sqrt(2) * x))
            elif isinstance(factor, erfc):
                return node - term + c * complementary_error_function(factor)
            elif -c in terms:
                return Add(*terms - {term, -c}, -c * H(-x))
            elif -c in tails:
                return Add(*terms - {term, -c * H(tails[-c])}, c * H_between(x, tails[-c]))
            else:
                tails[c] = x
    return None


def logarithm_of_tail(node: Expr) -> Expr | None:
    """log(c·H(x)) = log c + logH(x)."""
    if isinstance(node, log):
        for factor in Mul.make_args(node.args[0]):
            if isinstance(factor, erfc):
                return log(node.args[0] / factor * complementary_error_function(factor))
            if isinstance(factor, H):
                return log(node.args[0] / factor) + logH(factor.args[0])
    return None


def scaled_tail(node: Expr) -> Expr | None:
    """exp(u)·H(x)^p = exp(u − p x²/2)·H_scaled(x)^p for x > 0, with the exponents cancelled exactly."""
    if not (node.is_Mul or isinstance(node, exp)):
        return None
    exponent, powers, others = _split_exponentials(node)
    overflows = exponent != 0 or (len(powers) > 1 and any(power.is_negative for power in powers.values()))
    if not powers or not overflows:
        return None
    if len(powers) == 1:
        [(x, power)] = powers.items()
        exponent = by_sign(x, _cancelled(exponent - power * x**2 / 2), exponent)
    else:
        exponent -= Add(*(power * by_sign(x, x**2 / 2, 0) for x, power in powers.items()))
    return Mul(*others, exp(exponent), *(H_scaled(x) ** power for x, power in powers.items()))


def _split_exponentials(product: Expr) -> tuple[Expr, dict[Expr, Expr], list[Expr]]:
    """The product as exp(exponent) · Π H(x)^powers[x] · others."""
    exponent, others = S.Zero, []
    powers: dict[Expr, Expr] = {}
    for factor in Mul.make_args(product):
        base, power = factor.as_base_exp()
        if isinstance(base, erfc):
            others.append(2**power)
            base = H(sqrt(2) * base.args[0])
        if isinstance(base, H):
            powers[base.args[0]] = powers.get(base.args[0], 0) + power
        elif isinstance(factor, exp):
            for term in Add.make_args(power):
                coefficient, rest = term.as_coeff_Mul()
                if isinstance(rest, logH):
                    powers[rest.args[0]] = powers.get(rest.args[0], 0) + coefficient
                else:
                    exponent += term
        else:
            others.append(factor)
    return exponent, powers, others


@lru_cache(maxsize=1024)
def _cancelled(exponent: Expr) -> Expr:
    if not exponent.is_Add or (size := _size(exponent)) > MAX_EXPANDED_NODES:
        return exponent
    expanded = ring(list(_variables(exponent)), QQ)[0].from_expr(exponent).as_expr()
    return expanded if _size(expanded) < size else exponent


def _size(expression: Expr) -> int:
    return sum(1 for _ in preorder_traversal(expression))


def _variables(polynomial: Expr) -> set[Expr]:
    """The parts in which an expression is a polynomial with rational coefficients."""
    if polynomial.is_Pow and polynomial.exp.is_Integer and polynomial.exp > 0:
        return _variables(polynomial.base)
    if polynomial.is_Add or polynomial.is_Mul or polynomial.is_Rational:
        return set().union(*map(_variables, polynomial.args))
    return {polynomial}


AGAINST_CANCELLATION = (complementary_error_function, difference_of_tails, logarithm_of_tail)
AGAINST_OVERFLOW = (scaled_tail,)
