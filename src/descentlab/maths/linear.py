"""The linear model, its cost, its derivatives by hand, and one step of gradient descent.

X has a row for each of the m examples, and holds the column of ones itself. Everything here is
pure and uses only array operators, so it serves `jax.grad`, `jax.jit` and plain NumPy alike.
"""

from descentlab.support.types import Array


def predict(theta: Array, X: Array) -> Array:
    """ŷ = Xθ"""
    return X @ theta


def cost(theta: Array, X: Array, y: Array) -> Array:
    """J(θ) = Σ(ŷ − y)² / 2m"""
    return ((predict(theta, X) - y) ** 2).sum() / (2 * len(y))


def line_gradient(intercept: Array, slope: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """With one feature: ∂J/∂θ₀ = mean(ŷ − y) and ∂J/∂θ₁ = mean((ŷ − y)·x)"""
    error = intercept + slope * x - y
    return error.mean(), (error * x).mean()


def gradient(theta: Array, X: Array, y: Array) -> Array:
    """∇J = Xᵀ(Xθ − y) / m"""
    return X.T @ (predict(theta, X) - y) / len(y)


def hessian(X: Array) -> Array:
    """∇²J = XᵀX / m, the same at every θ"""
    return X.T @ X / len(X)


def descent_step(theta: Array, grad: Array, learning_rate: Array) -> Array:
    """θ ← θ − α∇J"""
    return theta - learning_rate * grad
