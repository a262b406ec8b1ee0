"""Recording a signed verdict, of any status, against its model in a registry.

No registry offers a transaction or a lock. So approval is taken away first and granted last, verdicts are only ever
added, and a writer stops only when it reads back what it should: of several writers, the last puts things right.
"""

from collections.abc import Callable, Sequence

from privreg import storage
from privreg.contracts.document import sha256
from privreg.contracts.verdict import Decided, Verdict
from privreg.errors import InputError
from privreg.registry import open_registry
from privreg.registry.base import ROUNDS, Annotation, Entry, Registry, RegistryError, Version, select
from privreg.registry.reference import model_name, parse_reference
from privreg.signing.trust import Trust, load_trust
from privreg.steps.attempts import count
from privreg.steps.history import History, check_bytes, read_history
from privreg.steps.reproductions import counted_reproductions
from privreg.steps.verify import open_verdict, replays_beside, standing_pass


def _name(verdict: Verdict, *given: str | None) -> str:
    names = list(dict.fromkeys(filter(None, [getattr(verdict, "model_name", None), *given])))
    if not names:
        raise InputError("this verdict names no model", "Give the model's name with --name.")
    if len(names) > 1:
        raise InputError(f"this verdict is for the model {names[0]}, not {names[1]}")
    return model_name(names[0])


def _standing(registry: Registry, history: History, trust: Trust) -> Annotation:
    assert history.newest
    if not (passed := standing_pass(registry, history, trust)):
        return history.withdrawal or history.newest.summary
    granted = {"only_with_outputs": str(passed.outputs)} if passed.outputs else {"approved": True}
    return history.newest.summary.model_copy(update=granted)


class _Recording:
    """One verdict on its way into every version that has its candidate's digest, and into those `named`."""

    def __init__(self, registry: Registry, trust: Trust, summary: Annotation, named: list[Version]) -> None:
        self.registry, self.trust, self.summary, self.named = registry, trust, summary, {each.id for each in named}
        self.standing = summary

    def versions(self) -> list[Version]:
        found = self.registry.versions(self.summary.name)
        return [each for each in found if each.digest == self.summary.model_sha256 or each.id in self.named]

    def history(self) -> History:
        return read_history(self.registry, self.versions(), self.summary.model_sha256, self.trust)

    def until(self, done: Callable[[], object]) -> None:
        """`done` reads the registry, writes what is lacking, and says whether nothing was."""
        if not any(done() for _ in range(ROUNDS)):
            raise RegistryError(
                f"{self.registry.reference.place}: does not keep what is written for {self.summary.name}",
                "Another writer may be at work. Run `privreg annotate` again.",
            )

    def _marked(self, history: History, annotation: Annotation) -> bool:
        stale = [version for version, _ in history.held if version.annotation != annotation]
        for version in stale:
            self.registry.mark(version, annotation)
        return not stale

    def withdrawn(self, *, always: bool = False) -> bool:
        """Name the verdict before holding it, so that after a crash its absence is noticed.

        One that is no newer than those held changes nothing, so approval stays unless `always` is set.
        """
        history = self.history()
        known = [each for each in (history.withdrawal, history.newest and history.newest.summary) if each]
        if not always and history.newest and history.newest.summary.rank() >= self.summary.rank():
            return True
        return self._marked(history, max([*known, self.summary], key=Annotation.rank))

    def held(self, entry: Entry) -> bool:
        lacking = [each for each, held in self.history().held if self.summary not in [one.summary for one in held]]
        for version in lacking:
            self.registry.add(version, entry, self.summary)
        return not lacking

    def kept(self, reproductions: Sequence[Entry]) -> bool:
        lacking = [
            (version, entry)
            for version in (self.versions() if reproductions else [])
            for entry in set(reproductions) - set(self.registry.entries(version))
        ]
        for version, entry in lacking:
            self.registry.add(version, entry, self.summary)
        return not lacking

    def settled(self) -> bool:
        history = self.history()
        self.standing = _standing(self.registry, history, self.trust)
        return self._marked(history, self.standing)

    def record(self, verdict: Verdict, entry: Entry, reproductions: Sequence[Entry]) -> Annotation:
        replays = counted_reproductions(reproductions, self.trust, self.summary.model_sha256)
        held = {each.entry for each in self.history().replays} if replays else set()
        contradicted = any(each.found.failed and each.entry not in held for each in replays)
        self.until(lambda: self.withdrawn(always=contradicted))
        if isinstance(verdict, Decided) and verdict.trial:
            count(self.registry, verdict.trial, verdict.candidate_model_sha256)
        # Before the verdict, so that a pass is never held without the replay that contradicts it.
        self.until(lambda: self.kept(reproductions))
        self.until(lambda: self.held(entry))
        try:
            for version in self.versions():
                if version.id not in self.named:
                    check_bytes(self.registry, version, self.summary.model_sha256)
        except InputError:
            # The verdict stays: a `fail` must count even if the registered bytes are gone.
            self.until(lambda: self.withdrawn(always=True))
            raise
        self.until(self.settled)
        return self.standing


def is_new(registry: storage.PathLike) -> bool:
    with open_registry(parse_reference(registry)) as opened:
        try:
            opened.require()
        except InputError:
            return True
    return False


def annotate(
    verdict: storage.PathLike,
    *,
    trust: storage.PathLike,
    registry: storage.PathLike,
    model: storage.PathLike | None = None,
    name: str | None = None,
    uri: str | None = None,
) -> Annotation:
    """Record the verdict on the versions that are its candidate, and return what the registry now says of them.

    Its attempt is counted, and the trusted reproductions that lie beside it are recorded with it.
    Where there is no such version, `model` is registered. `uri` is a lasting folder that already holds that file.
    """
    reference, roots = parse_reference(registry), load_trust(trust)
    document, signed = open_verdict(verdict, roots)
    name, digest = _name(document, name, reference.name), document.candidate_model_sha256
    file = None if model is None else storage.locate(model)
    if digest is None:
        raise InputError(f"this verdict, {document.status}, names no candidate, so no model can be annotated with it")
    if file is not None and storage.file_sha256(file) != digest:
        raise InputError(f"{model}: is not the verdict's candidate")
    summary = Annotation.of(name, document, signed.sha256, approved=False)
    reproductions = [each.entry for each in replays_beside(verdict, document, roots)]

    with open_registry(reference) as opened:
        named = select(opened.versions(name), reference.version, reference) if reference.version else []
        # A version that is new to this digest is checked before anything is written on it.
        named = [version for version in named if version.digest != digest]
        for version in named:
            check_bytes(opened, version, digest)
        recording = _Recording(opened, roots, summary, named)

        def registered() -> bool:
            if recording.versions():
                return True
            if file is None:
                raise InputError(f"{reference.place}: has no version of {name} for this verdict", "Give --model.")
            opened.register(name, digest, file, uri)
            return False

        recording.until(registered)
        return recording.record(document, Entry(signed.data, signed.bundle), reproductions)


def record_reproduction(
    verdict: Decided, signed: Entry, reproduction: Entry, trust: Trust, registry: storage.PathLike
) -> None:
    """Record a reproduction, with its verdict, on the versions that are its candidate. It registers no model."""
    reference = parse_reference(registry)
    if not (name := verdict.model_name or reference.name):
        return
    summary = Annotation.of(name, verdict, sha256(signed.verdict), approved=False)
    with open_registry(reference) as opened:
        if (recording := _Recording(opened, trust, summary, [])).versions():
            recording.record(verdict, signed, [reproduction])
