"""Whole training steps under jax.jit, optimizer included."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp

from . import Array, Step, Tensors

jax.config.update("jax_platforms", "cpu")
# Handing each step to another thread and waiting for it would only add to its time.
jax.config.update("jax_cpu_enable_async_dispatch", False)

Activation = Callable[[Array], Array]
Layers = list[tuple[Array, Array]]


def layers_in(tensors: Tensors) -> Layers:
    """The linear layers of a Sequential, with each weight as [in, out], as JAX's users keep it."""
    numbers = sorted(int(name.split(".")[0]) for name in tensors if name.endswith(".weight"))
    return [(jnp.array(tensors[f"{i}.weight"].T), jnp.array(tensors[f"{i}.bias"])) for i in numbers]


def mlp(layers: Layers, x: Array, activation: Activation) -> Array:
    for weight, bias in layers[:-1]:
        x = activation(x @ weight + bias)
    return x @ layers[-1][0] + layers[-1][1]


def training(loss_of: Callable[..., Array], layers: Layers, *data: Array, decay: float) -> Step:
    """AdamW with libtorch's defaults. Without decay it is Adam."""
    rate, beta1, beta2 = 1e-3, 0.9, 0.999

    def update(state: Array, *inputs: Array) -> tuple[Array, Array]:
        weights, means, squares, count = state
        loss, grads = jax.value_and_grad(loss_of)(weights, *inputs)
        count += 1
        means = jax.tree.map(lambda m, g: beta1 * m + (1 - beta1) * g, means, grads)
        squares = jax.tree.map(lambda v, g: beta2 * v + (1 - beta2) * g * g, squares, grads)

        def moved(weight: Array, mean: Array, square: Array) -> Array:
            spread = jnp.sqrt(square / (1 - beta2**count)) + 1e-8
            return weight * (1 - rate * decay) - rate / (1 - beta1**count) * mean / spread

        return (jax.tree.map(moved, weights, means, squares), means, squares, count), loss

    compiled = jax.jit(update, donate_argnums=0)
    zeros = partial(jax.tree.map, jnp.zeros_like, layers)
    state = (layers, zeros(), zeros(), jnp.float32(0))
    inputs = [jnp.array(array) for array in data]

    def step() -> Array:
        nonlocal state
        state, loss = compiled(state, *inputs)
        return loss.block_until_ready()

    return step


def classifier(activation: Activation, tensors: Tensors) -> Step:
    def cross_entropy(layers: Layers, x: Array, labels: Array) -> Array:
        log_p = jax.nn.log_softmax(mlp(layers, x, activation))
        return -jnp.take_along_axis(log_p, labels[:, None], axis=1).mean()

    return training(cross_entropy, layers_in(tensors), tensors["input"], tensors["labels"], decay=0)


def physics_informed(tensors: Tensors) -> Step:
    def residual(layers: Layers, points: Array) -> Array:
        def u(at: Array) -> Array:
            return mlp(layers, at, jnp.tanh)[:, 0]

        slopes = jax.grad(lambda at: u(at).sum())
        u_x, u_t = slopes(points).T
        u_xx = jax.grad(lambda at: slopes(at)[:, 0].sum())(points)[:, 0]
        return jnp.square(u_t + u(points) * u_x - 0.01 * u_xx - 1).mean()

    return training(residual, layers_in(tensors), tensors["input"], decay=0.01)


def simulation(tensors: Tensors) -> Step:
    def energy(stiffness: Array, start: Array) -> Array:
        def advance(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
            x, v = state
            v = v - 0.01 * (stiffness * x + 0.1 * x * x * x + 0.2 * v)
            return (x + 0.01 * v, v), None

        first = (start, jnp.zeros_like(start))
        (x, _), _ = jax.lax.scan(advance, first, length=int(tensors["steps"]))
        return (x * x).sum()

    compiled = jax.jit(lambda *arguments: jnp.abs(jax.grad(energy)(*arguments)))
    stiffness, start = jnp.array(tensors["stiffness"]), jnp.array(tensors["start"])
    return lambda: compiled(stiffness, start).block_until_ready()


WORKLOADS: dict[str, Callable[[Tensors], Step]] = {
    "small/moons_mlp": partial(classifier, jnp.tanh),
    "medium/image_mlp": partial(classifier, jax.nn.relu),
    "train/physics_informed": physics_informed,
    "train/simulation_small": simulation,
    "train/simulation_large": simulation,
}
