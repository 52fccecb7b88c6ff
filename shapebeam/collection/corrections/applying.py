"""The last step before a version is indexed: bringing its rows in line with all the corrections."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.collection.corrections.following import COLUMNS, Candidates, Row, concerned
from shapebeam.collection.registers import Registers
from shapebeam.collection.store import Store
from shapebeam.labels.corrected import corrected
from shapebeam.schemas.corrections import Change, Correction, Edit, State, Target
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import ROWS, hash63


@dataclass
class Corrected:
    corrections: list[Correction]
    parts: dict[Part, Part | None] = field(default_factory=dict)
    """For each part, the one with those of its rows that are shown and keep their vectors."""
    excluded: list[Part] = field(default_factory=list)
    reshaped: list[Part] = field(default_factory=list)
    """Rows that are shown, and need their descriptors and vectors."""
    returned: list[Part] = field(default_factory=list)
    """Rows that were excluded and are shown again."""
    changed: int = 0

    @property
    def states(self) -> dict[str, int]:
        return dict(Counter(str(correction.state) for correction in self.corrections))


def with_edits(
    registers: Registers, parts: Sequence[Part], earlier: Sequence[Correction], edits: Sequence[Edit]
) -> list[Correction]:
    """The corrections after these edits. `parts` are of the version that was edited, whose ids they name."""
    known = {correction.edit for correction in earlier}
    edits = [edit for edit in edits if edit.name not in known]
    ids = [identity for edit in edits for identity in edit.changes]
    candidates = Candidates(_candidate_rows(registers, parts, ids, _digests(registers, parts, ids), []) if ids else [])
    corrections = list(earlier)
    for edit in edits:
        for identity, change in edit.changes.items():
            if row := candidates.by_id.get(identity):
                target, state = candidates.target_of(row), State.APPLIED
            else:  # It went between the edit and this commit.
                nowhere = {"source": "", "member": "", "page": 0, "object": 0, "object_name": None, "sha256": ""}
                target, state = Target.model_validate(nowhere | {"id": identity, "box": [0] * 4}), State.SHAPE_MISSING
            corrections.append(Correction(edit=edit.name, made=edit.made, target=target, change=change, state=state))
    undone = {name for edit in edits for name in edit.undoes}
    return [c.model_copy(update={"state": State.UNDONE}) if c.edit in undone else c for c in corrections]


def apply_corrections(
    registers: Registers, parts: Sequence[Part], corrections: Sequence[Correction], sources: Sequence[Source]
) -> Corrected:
    """`parts` have the excluded rows too. Only those that hold a row whose corrections have changed are rewritten."""
    targets = [correction.target for correction in corrections]
    ids, digests, members = ([getattr(target, name) for target in targets] for name in ("id", "sha256", "member"))
    rows = _candidate_rows(registers, parts, ids, digests, members)
    result = Corrected(_followed(corrections, Candidates(rows)), {part: part for part in parts})
    wanted: dict[int, Change] = defaultdict(Change)
    for correction in result.corrections:
        if correction.state == State.APPLIED:
            wanted[correction.target.id] = wanted[correction.target.id].then(correction.change)
    by_part = defaultdict(list)
    for row in rows:
        by_part[row["part"]].append(row)
    for part, own in by_part.items():
        changes = {row["id"]: wanted[row["id"]] for row in own if row["id"] in wanted}
        _correct_part(registers.store, part, own, changes, sources, result)
    return result


def _digests(registers: Registers, parts: Sequence[Part], ids: list[int]) -> list[str]:
    wanted, digests = pa.array(ids, pa.int64()), []
    for table in registers.read(parts, ["id", "sha256"]):
        digests += table["sha256"].filter(pc.is_in(table["id"], wanted)).to_pylist()
    return digests


def _candidate_rows(
    registers: Registers, parts: Sequence[Part], ids: list[int], digests: list[str], members: list[str]
) -> list[Row]:
    """Those that have any of these, or a correction. With the box that each had before that, and its `part`."""
    keys = pa.array(ids, pa.int64()), pa.array(digests, pa.string()), pa.array(members, pa.string())
    rows: list[Row] = []
    for table in registers.read(parts, [*COLUMNS, "correction", "uncorrected_box"]):
        rows += table.filter(pc.or_(concerned(table, *keys), pc.is_valid(table["correction"]))).to_pylist()
    rows.sort(key=lambda row: row["part"])
    return [row | {"box": row["uncorrected_box"] or row["box"], "part": parts[row["part"]]} for row in rows]


def _followed(corrections: Sequence[Correction], candidates: Candidates) -> list[Correction]:
    """Each with its shape's present id and name, or with the reason why it has no shape."""
    standing = {(c.target.id, c.target.sha256): c for c in corrections if c.state != State.UNDONE}
    taken = {i for i, digest in standing if i in candidates.by_id and candidates.by_id[i]["sha256"] == digest}
    updates: dict[tuple[int, str], dict[str, object]] = {}
    for key, correction in standing.items():
        found = candidates.follow(correction.target, correction.state == State.APPLIED, taken)
        if isinstance(found, State):
            state, target, row = found, correction.target, None
        else:
            state, target, row = State.APPLIED, candidates.target_of(found), found
            taken.add(found["id"])
        twins = candidates.twins_now(correction.target, row)
        updates[key] = {"state": state, "target": target.model_copy(update={"twins": twins})}
    return [
        c if c.state == State.UNDONE else c.model_copy(update=updates[c.target.id, c.target.sha256])
        for c in corrections
    ]


def _stamp(change: Change | None) -> int | None:
    """What a row keeps of its corrections, to tell when they change. It is never 0 or 1, and is odd if excluded."""
    if change is None:
        return None
    return hash63(change.model_dump_json()) // 4 * 4 + (3 if change.exclude else 2)


def _correct_part(
    store: Store,
    part: Part,
    rows: list[Row],
    wanted: Mapping[int, Change],
    sources: Sequence[Source],
    result: Corrected,
) -> None:
    outdated = {row["id"]: wanted.get(row["id"]) for row in rows if row["correction"] != _stamp(wanted.get(row["id"]))}
    excluded = [identity for identity, change in wanted.items() if change.exclude]
    if not outdated and len(excluded) in (0, part.rows):
        if excluded:
            result.parts[part] = None
            result.excluded.append(part)
        return
    before = store.table(part).replace_schema_metadata()
    # An excluded row keeps its shape, so that its vectors stay true to it.
    table, is_reshaped = corrected(before, outdated, {i: _stamp(change) for i, change in outdated.items()}, sources)
    is_excluded = np.isin(table["id"].to_numpy(), excluded)
    has_returned = (before["correction"].fill_null(0).to_numpy() % 2 == 1) & ~is_excluded & ~is_reshaped
    stays = ~(is_excluded | is_reshaped | has_returned)
    result.parts[part] = store.put_table("features", table.filter(stays)) if stays.any() else None
    for chosen, some, parts in (
        (is_excluded, table, result.excluded),
        (has_returned, table, result.returned),
        (is_reshaped, table.select(ROWS.names), result.reshaped),
    ):
        if chosen.any():
            parts.append(store.put_table("features", some.filter(chosen)))
    result.changed += len(outdated)
