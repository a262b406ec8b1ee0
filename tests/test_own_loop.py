"""A team's own loop: plain PyTorch, Lightning and the Hugging Face Trainer, called by privreg or in a script."""

import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import torch
from inprocess import changed
from own_projects import GLUE, sentences, start, trainer_of
from safetensors.torch import load
from support import table_rows, write_csv

import privreg
from privreg.contracts.document import SIDES
from privreg.data.split import Role
from privreg.errors import AlreadyExistsError, InputError, PolicyError, RunError
from privreg.own_code import Code
from privreg.project.draft import draft_approval
from privreg.project.script import open_loop
from privreg.steps import train
from privreg.steps.approval import open_approval
from privreg.training.checkpoints import Saved
from privreg.training.own_loop import lent
from privreg.training.references import reference_membership, train_references

LOOPS = """

def dropping(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 16), nn.BatchNorm1d(16), nn.Dropout(0.2), nn.Linear(16, outputs))


def by_hand(loop, batches=None):
    optimizer, schedule = loop.optimizers()
    parts, file = (loop.module, optimizer, schedule), loop.checkpoints / "state.pt"
    if loop.epoch:
        for part, state in zip(parts, torch.load(file)):
            part.load_state_dict(state)
    while not loop.finished:
        for batch in batches or loop.batches:
            optimizer.zero_grad()
            loop.loss(batch).backward()
            optimizer.step()
            schedule.step()
        loop.end_epoch()
        if loop.checkpoint_is_due:
            torch.save([part.state_dict() for part in parts], file)
            loop.keep_checkpoint()


def loaded(loop):
    by_hand(loop, torch.utils.data.DataLoader(loop.dataset, batch_sampler=loop.sampler, collate_fn=loop.collate))


def lightning(loop):
    from privreg.training.lightning import Module, fit

    fit(Module(loop))


def huggingface(loop):
    from privreg.training.huggingface import Trainer

    Trainer(loop, max_grad_norm=0).train()
"""
FRAMEWORKS = ["glue:by_hand", "glue:lightning", "glue:huggingface"]
SCRIPT = """
import sys

import glue
from privreg.project.script import open_loop

if __name__ == "__main__":
    for side in ("baseline", "candidate"):
        with open_loop(sys.argv[1], side, out=sys.argv[2]) as loop:
            glue.by_hand(loop)
"""


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loops")
    (folder / "script.py").write_text(SCRIPT)
    data = write_csv(folder / "churn.csv", table_rows(900))
    settings = {"training": {"epochs": 3, "batch_size": 100, "model": "glue:dropping"}, "holdout": {"validation": 40}}
    return start(folder, GLUE + LOOPS, data=data, label="churn", settings=settings)


@pytest.fixture(scope="module")
def baselines(table):
    return {loop: trainer_of(table, loop=loop).train() for loop in FRAMEWORKS}


def weights(trainer, numbers=None, **options):
    """The target's, or those of some references."""
    if numbers is None:
        return weights_in(trainer.train(**options).model)
    membership = reference_membership(2 * len(trainer.split.one_row_each(Role.NON_MEMBER)), 4, 1)
    return train_references(
        trainer, membership, numbers, lambda net: {n: t.cpu().numpy() for n, t in net.state().items()}
    )


def weights_in(model):
    return {name: tensor for name, tensor in load(model).items() if not name.startswith("privreg/")}


@pytest.mark.parametrize("mechanism", ["mixup", "input_noise", "label_smoothing", "dropout", "weight_decay"])
def test_each_framework_applies_the_mechanism_as_the_built_in_loop_does(table, baselines, mechanism):
    built_in = trainer_of(table, mechanism, 0.3).train()
    for loop, baseline in baselines.items():
        zero, candidate = (trainer_of(table, mechanism, strength, loop=loop).train() for strength in (0.0, 0.3))
        assert baseline.model == zero.model != candidate.model, loop
        torch.testing.assert_close(weights_in(candidate.model), weights_in(built_in.model))
        assert (candidate.steps, candidate.learning) == (built_in.steps, built_in.learning), loop


@pytest.mark.parametrize("loop", FRAMEWORKS)
def test_early_stopping_stops_each_framework(table, loop):
    recipe, done = {"epochs": 40, "learning_rate": 0.1, "schedule": "constant"}, []
    own = weights(trainer_of(table, "early_stopping", 1.0, loop=loop, **recipe), advance=done.append)
    torch.testing.assert_close(own, weights(trainer_of(table, "early_stopping", 1.0, **recipe)))
    assert done[-1] < 0.5


@pytest.mark.parametrize("loop", [*FRAMEWORKS, "glue:loaded"])
def test_a_reference_is_trained_by_the_loop_on_its_own_rows(table, loop):
    own, built_in = (weights(trainer_of(table, "mixup", 0.3, loop=each), [2]) for each in (loop, None))
    torch.testing.assert_close(own, built_in)


@pytest.mark.parametrize("loop", FRAMEWORKS)
def test_an_interrupted_loop_resumes_to_the_same_bytes(table, loop, tmp_path):
    trainer, cache, done = trainer_of(table, "input_noise", 0.3, loop=loop), Saved(tmp_path, seconds=0), []

    def interrupt(fraction):
        if fraction > 0.8:
            raise RunError("interrupted")

    with pytest.raises(RunError, match="interrupted"):
        trainer.train(interrupt, cache)
    assert (resumed := trainer.train(done.append, cache)) == trainer.train()
    assert len(done) == resumed.steps / 3
    assert len(list(tmp_path.iterdir())) == 1


def test_a_data_loader_pads_texts(tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(sentences()))
    settings = {"training": {"model": "glue:Language", "tokenizer": "glue:tokenizer", "epochs": 1}}
    project = start(tmp_path, GLUE + LOOPS, data=tmp_path / "texts.txt", task="language_model", settings=settings)
    own, built_in = (weights(trainer_of(project, "input_noise", 0.1, loop=each)) for each in ("glue:loaded", None))
    torch.testing.assert_close(own, built_in)


def lesson_of(project, **recipe):
    trainer = trainer_of(project, "input_noise", 0.3, loop="glue:by_hand", **recipe)
    return trainer.lesson(trainer.feed(trainer.members), {0: np.arange(len(trainer.members))})


STEP = "loop.loss(batch).backward(); optimizer.step()"


def teach(lesson, step=STEP, before="", after="loop.end_epoch()", batches="loop.batches", epochs="loop.epochs"):
    source = f"""
optimizer = torch.optim.SGD(loop.module.parameters(), 0.01)
{before}
for epoch in range({epochs}):
    for batch in {batches}:
        optimizer.zero_grad()
{textwrap.indent(step, " " * 8)}
    {after}
"""
    with lent(lesson) as loop:
        exec(source, {"loop": loop, "torch": torch})
    return loop


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"epochs": 0}, "took 0 of its"),
        ({"epochs": 2}, "ended 2 of its 3 epochs"),
        ({"epochs": 4}, "after its last epoch"),
        ({"after": ""}, "past the end of epoch 1"),
        ({"batches": "list(loop.batches)[:-1]"}, "ended epoch 1 after"),
        ({"batches": "list(loop.batches)[::-1]"}, "signed order"),
        ({"batches": "torch.utils.data.DataLoader(loop.dataset, 100, shuffle=True)"}, "signed order"),
        ({"step": f"batch['inputs'][7] = 0; {STEP}"}, "next rows, unchanged"),
        ({"step": f"batch['targets'] = 1 - batch['targets']; {STEP}"}, "next rows, unchanged"),
        ({"step": "loop.module(batch['inputs']).sum().backward(); optimizer.step()"}, "outside loop.loss"),
        ({"step": "(loop.loss(batch) + loop.module[0](batch['inputs']).sum()).backward()"}, "outside loop.loss"),
        ({"step": f"{STEP}\nwith torch.no_grad(): loop.module(batch['inputs'])"}, "outside loop.loss"),
        ({"step": f"{STEP}\ntry: loop.module(batch['inputs'])\nexcept Exception: pass"}, "outside loop.loss"),
        ({"step": "loop.loss(batch); optimizer.step()"}, "did not come from loop.loss"),
        ({"step": f"{STEP}; optimizer.step()"}, "did not come from loop.loss"),
        ({"step": "loop.loss(batch).backward()"}, "no optimizer step"),
        ({"step": "with torch.no_grad(): loop.loss(batch)"}, "no gradients"),
        ({"step": f"with torch.autocast('cpu'): {STEP}"}, "approved precision is fp32"),
        ({"before": "loop.module[0].reset_parameters()"}, "weights are not those"),
        ({"after": "loop.end_epoch() and loop.module[0].weight.data.mul_(0.5)"}, "weights are not those"),
        ({"before": "optimizer.param_groups[0]['lr'] = 1e38"}, "stopped being finite"),
    ],
)
def test_a_loop_that_would_make_its_record_false_is_refused(table, mistake, message):
    with pytest.raises(RunError, match=message):
        teach(lesson_of(table), **mistake)


TWO = "optimizer, other = (torch.optim.SGD(part.parameters(), 0.01) for part in (loop.module[:2], loop.module[2:]))"
SCALED = "scaler.scale(loop.loss(batch)).backward(); scaler.step(optimizer); scaler.update()"


@pytest.mark.parametrize(
    ("recipe", "habit"),
    [
        ({}, {"before": TWO, "step": f"other.zero_grad(); {STEP}; other.step()"}),
        ({}, {"step": f"{STEP}\nwith torch.no_grad(): loop.module.eval()(batch['inputs'])"}),
        ({"precision": "fp16"}, {"before": "scaler = torch.amp.GradScaler('cpu', 2.0**26)", "step": SCALED}),
    ],
)
def test_usual_habits_are_allowed(table, recipe, habit):
    assert teach(lesson := lesson_of(table, **recipe), **habit).step == lesson.steps


def test_an_import_inside_a_function_must_be_bound_too(tmp_path, monkeypatch):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/teamloop.py").write_text("")
    (tmp_path / "late.py").write_text("def train():\n    import teamloop\n")
    monkeypatch.syspath_prepend(tmp_path / "checkout")
    with pytest.raises(InputError, match="no digest covers"):
        Code.gather(tmp_path, ["late:train"], []).call("late:train")
    del sys.modules["teamloop"]


def scripted(table, **changes):
    sections = {"training": {"loop": "script:__main__"}, "attack": {"references": 0}}
    privreg.approve(project := changed(table, **sections | changes))
    return project


def test_a_script_writes_both_models_and_true_records(table, tmp_path):
    project = scripted(table)
    (settings := table.folder / "scripted.yaml").write_text(json.dumps(project.config.model_dump()))
    subprocess.run([sys.executable, table.folder / "script.py", settings, tmp_path], check=True)
    approval = open_approval((draft := draft_approval(project)).folder, draft.policy.digest())
    for side, change in zip(SIDES, [(), ("input_noise", 0.5)], strict=True):
        _, record = train.open_model(approval, side, tmp_path, torch.device("cpu"))
        built_in = trainer_of(table, *change).train()
        assert (record.config.recipe.loop, record.steps) == ("script:__main__", built_in.steps)
        own = weights_in((tmp_path / f"{side}_model.safetensors").read_bytes())
        torch.testing.assert_close(own, weights_in(built_in.model), atol=1e-3, rtol=1e-3)
    with pytest.raises(AlreadyExistsError), open_loop(project, "baseline", out=tmp_path):
        pass


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "not the approved script.py"),
        ({"attack": {"references": 8}}, "needs references or a replay"),
        ({"require_replay": True}, "needs references or a replay"),
        ({"training": {"loop": "glue:by_hand"}}, "and not a script"),
    ],
)
def test_a_script_cannot_stand_in_for_what_was_approved(table, tmp_path, changes, message):
    with pytest.raises(PolicyError, match=message), open_loop(scripted(table, **changes), "candidate", out=tmp_path):
        pass


def test_a_script_needs_an_approval_and_writes_nothing_unless_it_trained(table, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "__file__", str(table.folder / "script.py"), raising=False)
    project = scripted(table)
    with pytest.raises(PolicyError, match="approval"), open_loop(changed(project, seed=9), "baseline", out=tmp_path):
        pass
    with pytest.raises(RunError, match="took 0 of its"), open_loop(project, "baseline", out=tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_privreg_trains_nothing_in_a_scripts_name(table):
    with pytest.raises(InputError, match="is a script"):
        weights(trainer_of(table, loop="script:__main__"), [0])
