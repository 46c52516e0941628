"""Every experiment on a GPU, beside the CPU. Without a GPU, a stand-in enforces CUDA's rules."""

import importlib
import pkgutil
from dataclasses import is_dataclass, replace

import numpy as np
import pytest
import torch

from icl_verify import simulate
from icl_verify.simulate.common.finite_classes import CubeClass, SubsetClass
from icl_verify.simulate.common.spectra import ContextSpectrum
from icl_verify.simulate.common.variation import Variation
from icl_verify.simulate.execution.conditions import standard_conditions
from icl_verify.simulate.execution.experiment import batches
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing import probes
from icl_verify.simulate.papers.he_xing.centre import Centre
from icl_verify.simulate.papers.he_xing.gap import TrainedGap
from icl_verify.simulate.papers.he_xing.linear_class import LinearComplexity
from icl_verify.simulate.papers.he_xing.models.weights import ENCODINGS
from icl_verify.simulate.papers.he_xing.responses import EncodingEffect, ParameterSlope
from icl_verify.simulate.papers.he_xing.runs import Run
from icl_verify.simulate.papers.he_xing.samples import InputSample, PromptSample
from icl_verify.simulate.papers.he_xing.transformer_class import TransformerComplexity
from icl_verify.simulate.papers.song.approximation import Construction, NeededNorms
from icl_verify.simulate.papers.song.baselines import Baseline
from icl_verify.simulate.papers.song.complexity import PairComplexity
from icl_verify.simulate.papers.song.fluctuations import Correlations, SampledGradient, TaskSample
from icl_verify.simulate.papers.song.holdout import Holdout
from icl_verify.simulate.papers.song.ideal import IdealAttention, IdealError
from icl_verify.simulate.papers.song.pretraining import Pretraining
from icl_verify.simulate.papers.song.tasks import Family
from icl_verify.simulate.papers.zhang import laws, prompts
from icl_verify.simulate.papers.zhang.flow import Flow

VARIED = Variation(design="uniform", covariance=0.3, noise=0.1, activation="tanh")
CENTRE = Centre(steps=5)
RUN = Run(model="block", encoding="none", t=6, m=20, width=16, rate=1e-3, steps=3, validation=50)
GAP = TrainedGap(t=6, encoding="none", eps=(0, 0.2), m=20, steps=3, seeds=2, attack_steps=2)
LINEAR = LinearComplexity(m=16, t=16, ball=1, contexts=4, draws=2, seeds=3)
CLASS = TransformerComplexity(centre=CENTRE, m=16, t=8, steps=2, seeds=3)
FAMILY = Family(d=4)
EXAM = Holdout(family=FAMILY, lengths=(16, 64), groups=8)
TRAINED = Pretraining(holdout=EXAM, m=16, T1=64, T2=200, N2=32, contexts=20)
FLOW = Flow(laws.fixed_covariance(2, 0), 4, 0.1, laws.random_theta(2, 2, 0))
TASK = prompts.Task((1.0, 2.0), noise=0.5)

EXPERIMENTS = [
    SubsetClass(outcomes=4, m=16, samples=8),
    CubeClass(blocks=2, m=16, seeds=2),
    ContextSpectrum(t=30, d=2, contexts=70_000),
    CENTRE,
    *(replace(GAP, encoding=each) for each in ENCODINGS),
    replace(GAP, variation=VARIED),
    *(
        replace(RUN, model=model, encoding=each, eps=0.2, attack_steps=2)
        for model in ("block", "theorem")
        for each in ENCODINGS
    ),
    replace(RUN, width=256, m=3, rate=3e-5, steps=50, stop="settled"),
    replace(LINEAR, context_attack=0.2),
    replace(LINEAR, of="per-query"),
    replace(LINEAR, of="loss", query_attack=0.2, variation=VARIED),
    replace(CLASS, position_radius=1, of="loss", eps=0.2),
    replace(CLASS, centre=replace(CENTRE, rotary=True), of="rotation", shared_context=True),
    probes.NeededTolerance(centre=CENTRE, t=8, contexts=4),
    probes.RightInverse(centre=Centre(steps=60), shift=0.001, eps=0.2, seeds=2),
    probes.TunedAttention(centre=CENTRE, deviation=0.1, m=16, steps=2, seeds=2),
    probes.UnseenChange(centre=CENTRE, along=(0.25,) * 16, size=0.1, eps=0.2),
    ParameterSlope(centre=CENTRE, t=8, m=16, models=2, seeds=2),
    EncodingEffect(centre=CENTRE, t=8, queries=16, repeats=4),
    PromptSample(prompts=50),
    InputSample(variation=VARIED, inputs=50),
    *(replace(TRAINED, stage_one=kind) for kind in ("population", "sampled", "none")),
    replace(TRAINED, T2=1500),
    IdealAttention(holdout=EXAM),
    IdealError(family=FAMILY, draws=64, seeds=2),
    Baseline(learner="kernel", holdout=EXAM, length=64),
    Baseline(learner="two-layer", holdout=EXAM, length=64),
    Construction(family=FAMILY, m=32, N=64, budget=100, seeds=1),
    NeededNorms(family=FAMILY, m=96, error=0.2, least_step=True, seeds=1),
    SampledGradient(family=FAMILY, T=64, N=16, seeds=1),
    SampledGradient(family=FAMILY, T=64, N=16, seeds=1, on_axis=True),
    Correlations(family=FAMILY, N=16, prompts=64, seeds=1),
    TaskSample(family=FAMILY, prompts=50),
    PairComplexity(family=FAMILY, T=16, patterns=1, seeds=1),
    FLOW,
    prompts.Risk(FLOW, prompts.Task(None), 4, 50, 2, 0),
    prompts.OnePrompt(FLOW, TASK, 50, ((1.0, 0.0),), 0, keeps_examples=True),
    prompts.ExponentialPrompts(FLOW, TASK, 4, ((1.0, 0.0),), 50, 2, 0),
    prompts.UntrainedPass(2, 4, 0),
]


@pytest.fixture(scope="module")
def cpu():
    return Runner("cpu")


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda each: type(each).__name__)
def test_a_gpu_gives_what_the_cpu_does(experiment, cpu, gpu):
    expected = cpu.run(experiment)
    with gpu():
        found = Runner("cuda").run(experiment)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert np.linalg.norm(found[name] - values) <= 0.02 * np.linalg.norm(values) + 1e-4, name


def test_bfloat16_training_on_a_gpu_is_near_float32(cpu, gpu):
    with gpu():
        found = Runner("cuda").run(replace(RUN, products="bfloat16"))
    assert found == pytest.approx(cpu.run(RUN), abs=0.01)


def test_no_experiment_is_left_out():
    names = (x.name for x in pkgutil.walk_packages(simulate.__path__, f"{simulate.__name__}."))
    kinds = {x for name in names for x in vars(importlib.import_module(name)).values() if _runs(x)}
    assert kinds == set(map(type, EXPERIMENTS))


def _runs(value):
    return isinstance(value, type) and is_dataclass(value) and callable(getattr(value, "run", None))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(3),
        lambda x: x @ torch.from_numpy(np.ones(3, np.float32)),
        lambda x: torch.stack([x.sum(), torch.tensor(1.0)]),
        lambda x: torch.ones(3)[x.argsort()],
        lambda x: np.asarray(x * 2),
        lambda x: x.normal_(generator=torch.Generator()),
    ],
)
def test_a_stray_tensor_is_caught(mistake, gpu):
    mistake(torch.ones(3))
    with gpu(), pytest.raises((RuntimeError, TypeError), match=r"device|NumPy"):
        mistake(torch.ones(3).to("cuda"))


@pytest.mark.parametrize(("gigabytes", "size"), [(1, 4), (8, 16), (80, 64)])
def test_batches_grow_with_the_gpus_memory(monkeypatch, gigabytes, size):
    card = type("Card", (), {"total_memory": gigabytes * 2**30})
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    found = list(batches(100, 2**20, torch.device("cuda")))
    assert (len(found[0]), [x for batch in found for x in batch]) == (size, list(range(100)))


def precisions():
    backends = torch.backends
    switches = backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul
    return [switch.fp32_precision for switch in switches]


@pytest.mark.parametrize(
    "put",
    [
        lambda on: torch.set_float32_matmul_precision("high" if on else "highest"),
        lambda on: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32" if on else "none"),
    ],
    ids=["the older switch", "the newer"],
)
def test_tf32_is_off_in_an_experiment_and_is_put_back(put, gpu):
    put(True)
    try:
        before = precisions()
        with gpu(), standard_conditions(1, torch.device("cuda")):
            assert precisions() == ["ieee"] * 3
            # TF32 would round these entries to 1.
            matrix = torch.full((256, 256), 1 + 2**-13, device="cuda")
            assert float((matrix @ matrix)[0, 0]) == pytest.approx(256 * (1 + 2**-12), rel=1e-5)
        assert (precisions(), before[0]) == (before, "tf32")
    finally:
        put(False)
