"""What the spectrum of a quadratic says about gradient descent, with and without momentum."""


def largest_stable_rate(curvature: float, momentum: float = 0.0, nesterov: bool = False) -> float:
    """2/L for gradient descent, 2(1 + β)/L for heavy ball, 2(1 + β)/((1 + 2β)L) for Nesterov."""
    return 2 * (1 + momentum) / ((1 + 2 * momentum * nesterov) * curvature)
