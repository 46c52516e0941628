"""How a trained transformer's effective weight and attention respond to small changes."""

from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import softplus

from icl_verify.simulate.common.attack import attack, direction
from icl_verify.simulate.common.randomness import normal, streams
from icl_verify.simulate.common.variation import ACTIVATIONS
from icl_verify.simulate.execution.experiment import Result, batches, collect
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.centre import Centre
from icl_verify.simulate.papers.he_xing.effective_weight import effective_weight
from icl_verify.simulate.papers.he_xing.models.low_rank import compress
from icl_verify.simulate.papers.he_xing.models.one_layer import textbook_forward
from icl_verify.simulate.papers.he_xing.training import mean_squared_error

_QUERIES_PER_DIMENSION = 64


@dataclass(frozen=True, kw_only=True)
class NeededTolerance:
    """Result per context: `tolerance`, the squared error |X w_eff - y|^2 on its own examples."""

    stored = True

    centre: Centre
    t: int
    contexts: int = 48

    def run(self, runner: Runner) -> Result:
        t, d = self.t, self.centre.d

        def measure(repeats: range) -> dict[str, Tensor]:
            generators = streams(repeats, self.centre.seed, "tolerance", t)
            context = self.centre.prompts(generators, m=1, t=t).tokens[:, 0, :-1].to(runner.device)
            queries = normal(generators, _QUERIES_PER_DIMENSION * d, d).to(runner.device)
            model = (
                self.centre.model(runner).repeated(len(repeats)).to(runner.device, torch.float32)
            )
            weight = effective_weight(compress(model, t), context, queries)
            errors = (context[..., :-1] @ weight[..., None])[..., 0] - context[..., -1]
            return {"tolerance": errors.square().sum(1)}

        size = _QUERIES_PER_DIMENSION * d * d * t
        return collect(map(measure, batches(self.contexts, size, runner.device)))


@dataclass(frozen=True, kw_only=True)
class RightInverse:
    """Moves the effective weight on an attacked context by `shift`, in a random direction.

    Result per seed: `distance`, how far (W_in, W_QK) had to move. NaN if Newton's method failed.
    """

    stored = True

    centre: Centre
    shift: float
    eps: float
    seeds: int = 12

    def run(self, runner: Runner) -> Result:
        t, d, model = self.centre.t, self.centre.d, self.centre.model(runner).repeated(self.seeds)
        generators = streams(range(self.seeds), self.centre.seed, "right inverse")
        prompts = self.centre.prompts(generators, m=1, t=t).to(runner.device, torch.float64)
        context = attack(compress(model, t), prompts, self.eps)[:, 0, :-1]
        queries = normal(generators, _QUERIES_PER_DIMENSION * d, d).to(runner.device, torch.float64)
        wanted = self.shift * direction(normal(generators, d).to(queries), (-1,))

        def weight_after(change: Tensor) -> Tensor:
            moved = model.shifted(["read_in", "query"], change)
            return effective_weight(compress(moved, t), context, queries)

        change = queries.new_zeros(self.seeds, model.size(["read_in", "query"])).requires_grad_()
        start = weight_after(change)
        rows = [
            torch.autograd.grad(output.sum(), change, retain_graph=True)[0] for output in start.T
        ]
        inverse, target = torch.linalg.pinv(torch.stack(rows, 1)), start.detach() + wanted
        change = change.detach()
        for _ in range(6):
            miss = target - weight_after(change)
            change = change + (inverse @ miss[..., None])[..., 0]
        arrived = (target - weight_after(change)).norm(dim=1) < 0.01 * self.shift
        return collect([{"distance": torch.where(arrived, change.norm(dim=1), torch.nan)}])


@dataclass(frozen=True, kw_only=True)
class TunedAttention:
    """Tunes W_QK to contexts whose Gram matrix is exactly I + deviation E, with |E| = 1.

    Result per seed: `attention`. A penalty on the distance from the centre makes the optimum
    unique. E and the prompts do not depend on `deviation`, so results can be subtracted. ReLU is
    smoothed, since on m prompts its kinks would add noise of order sqrt(deviation/m).
    """

    stored = True

    centre: Centre
    deviation: float
    m: int = 128
    steps: int = 30
    seeds: int = 12

    def run(self, runner: Runner) -> Result:
        d, model = (
            self.centre.d,
            self.centre.model(runner).repeated(self.seeds).to(runner.device, torch.float32),
        )
        t, generators = 3 * d, streams(range(self.seeds), self.centre.seed, "tuned attention")
        white = t**0.5 * torch.linalg.qr(normal(generators, self.m, t, d).to(runner.device)).Q
        basis = torch.linalg.qr(normal(generators, 1, d, d).to(runner.device)).Q
        stretch = normal(generators, 1, 1, d).to(runner.device)
        stretch = (1 + self.deviation * stretch / stretch.abs().amax(-1, keepdim=True)).sqrt()
        query, task = normal(generators, 2, self.m, 1, d).to(runner.device).unbind(1)
        inputs = torch.cat([white @ (basis * stretch) @ basis.mT, query], dim=2)
        labels = inputs @ task.mT / d**0.5
        tokens, targets = torch.cat([inputs, labels], dim=3), labels[:, :, -1, 0]
        tokens[:, :, -1, -1] = 0

        change, is_kinked = torch.zeros_like(model.query), model.activation == "relu"
        smooth = partial(softplus, beta=10) if is_kinked else ACTIVATIONS[model.activation]
        for _ in range(self.steps):
            change.requires_grad_()
            tuned = compress(replace(model, query=model.query + change), t)
            hidden = smooth(tuned.values.mT @ tuned.mixture(tokens))
            predictions = (tuned.read_out[:, None] @ hidden)[:, 0]
            loss = mean_squared_error(predictions, targets).sum() + change.square().sum() / 2
            change = change.detach() - 0.3 * torch.autograd.grad(loss, change)[0]
        return collect([{"attention": model.query + change}])


@dataclass(frozen=True, kw_only=True)
class UnseenChange:
    """Adds `size` n n' to W_QK, for the unit vector n along `along`, and then a random matrix.

    Result: `shifts`, how far the effective weight on an attacked context moves under each.
    """

    centre: Centre
    along: tuple[float, ...]
    size: float
    eps: float
    queries: int = 256

    def run(self, runner: Runner) -> Result:
        centre, model, precise = (
            self.centre,
            self.centre.model(runner),
            (runner.device, torch.float64),
        )
        generators = streams([0], centre.seed, "inverse Lipschitz")
        prompt = centre.prompts(generators, m=1, t=centre.t).to(*precise)
        context = attack(compress(model, centre.t), prompt, self.eps)[:, 0, :-1]
        queries = normal(generators, self.queries, centre.d).to(*precise)
        random = normal(generators, centre.width, centre.width).to(*precise)
        unit = direction(queries.new_tensor(self.along), (-1,))

        def weight(added: Tensor | float) -> Tensor:
            moved = replace(model, query=model.query + added)
            return effective_weight(partial(textbook_forward, moved), context, queries)

        changes = (torch.outer(unit, unit), random / random.norm())
        shifts = [(weight(self.size * change) - weight(0)).norm() for change in changes]
        return collect([{"shifts": torch.stack(shifts)}])
