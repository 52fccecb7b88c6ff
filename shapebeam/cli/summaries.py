"""Results in words and tables."""

import shlex
from typing import TYPE_CHECKING, Any

from shapebeam.cli.printing import counted, print_json, print_table, say
from shapebeam.schemas.captions import caption

if TYPE_CHECKING:
    from shapebeam.collection.status import Status
    from shapebeam.schemas.evaluation import Evaluation
    from shapebeam.schemas.reports import LabelReport, Report
    from shapebeam.searching.results import Answer

_SHOWN_FIELDS = 4


def print_report(report: "Report", as_json: bool) -> None:
    if as_json:
        print_json(report.model_dump(mode="json"))
    if report.outcome == "failed":
        say(f"The run failed: {report.error}")
        return
    files = counted({kind: count for kind, count in report.files.items() if count})
    if report.outcome == "dry run":
        say(f"Dry run. Files: {files or 'none'}.")
    elif report.read or report.outcome == "committed":
        reused = f" ({report.reused:,} reused)" if report.reused else ""
        say(
            f"Read {report.read:,}, written {report.written:,}{reused}, "
            f"failed {sum(report.failed.values()):,}, in {report.seconds['total']:.1f} s."
        )
    for title, counts in (("Failed, as listed in failures/", report.failed), ("Skipped", report.skipped)):
        if counts:
            say(f"{title}: {counted(counts)}.")
    changes = f"{report.added:,} added, {report.changed:,} changed, {report.removed:,} removed"
    if report.outcome != "committed":
        changes = "unchanged"
    say(
        f"Version {report.version} has {report.rows:,} shapes"
        + (f" ({changes})." if report.action != "rollback" else ".")
    )
    for line in (*_label_lines(report.labels), *_shape_lines(report)):
        say(line)
    for trouble in report.trouble[:20]:
        say(f"Damaged or out of reach: {trouble}")


def _label_lines(labels: "LabelReport") -> list[str]:
    lines = [
        f"Labels: {labels.classes:,} ({counted(labels.counts, 5)}). From: {counted(labels.origins)}."
        if labels.classes
        else "Labels: none."
    ]
    if labels.fields:
        lines.append(f"Fields: {', '.join(labels.fields[:20])}" + (", ..." if labels.fields[20:] else "."))
    for catalogue in labels.catalogues:
        for name, words in (
            ("unmatched_shapes", "shapes without a line"),
            ("unmatched_lines", "lines without a shape"),
            ("conflicts", "conflicting values, left empty"),
        ):
            if count := getattr(catalogue, name):
                lines.append(
                    f"{catalogue.location}: {words}: {count:,}, such as {'; '.join(catalogue.examples[name][:3])}."
                )
    if labels.doubtful:
        lines.append(f"Doubtful silhouettes: {labels.doubtful:,}; `shapebeam status --doubtful` lists them.")
    return lines


def _shape_lines(summary: "Report | Status") -> list[str]:
    lines = []
    if len(summary.units) > 1:
        lines.append(f"Sizes are in different units, named in the column `unit`: {counted(summary.units)}.")
    elif summary.units.keys() - {"px", "coordinates", "unnamed"}:
        lines.append(f"Sizes are in {next(iter(summary.units))}.")
    if summary.without_scale:
        lines.append(f"Shapes without a scale, whose sizes are empty: {summary.without_scale:,}.")
    if unapplied := {state: n for state, n in summary.corrections.items() if state not in ("applied", "undone")}:
        lines.append(f"Corrections that have no shape now: {counted(unapplied)}; `shapebeam corrections` lists them.")
    if summary.older:
        lines.append(
            f"Shapes cut out by an older version: {summary.older:,}; `shapebeam reindex --reread` renews them."
        )
    return lines


def print_status(status: "Status") -> None:
    if status.history:
        rows = [(v.version, f"{v.created:%Y-%m-%d %H:%M:%S} UTC", v.action, v.rows, v.failures) for v in status.history]
        print_table(["Version", "Made", "By", "Shapes", "Failures"], rows)
        return
    lines = [
        f"Version {status.version}, made {status.created:%Y-%m-%d %H:%M} UTC by {status.action}: "
        f"{status.rows:,} shapes, {status.bytes / 1e6:,.1f} MB.",
        f"Failures: {counted(status.failed) or 'none'}.",
        *_label_lines(status.labels),
        *_shape_lines(status),
        f"Model: {status.recipe.model[:12]}, {status.recipe.views} views.",
        f"Descriptors: {', '.join(status.recipe.descriptors) or 'none'}.",
        *(f"Source: {source}{_as_typed(status.options.get(source, {}))}" for source in status.sources[:20]),
        *([f"And {len(status.sources) - 20:,} more sources."] if len(status.sources) > 20 else []),
        *(f"Shard: {s.rows:,} shapes, {s.kind}, {s.bytes / 1e6:,.1f} MB, recall {s.recall:.3f}" for s in status.shards),
        f"Last success: {status.last_success:%Y-%m-%d %H:%M} UTC.",
    ]
    if status.waiting_edits:
        lines.append(f"Edits that wait for the next run, such as `shapebeam reindex`: {status.waiting_edits:,}.")
    if status.last_error:
        lines.append(f"The last run failed: {status.last_error}")
    if status.running_since:
        lines.append(f"A run that started at {status.running_since:%Y-%m-%d %H:%M} UTC is still going, or was killed.")
    for line in lines:
        say(line, result=True)


def _as_typed(options: dict[str, Any]) -> str:
    words = []
    for name, values in options.items():
        flag = "--y-down" if values is False else f"--{name.replace('_', '-')}"
        for value in values if isinstance(values, tuple) else [values]:
            words += [flag] if isinstance(value, bool) else [flag, shlex.quote(str(value))]
    return "".join(f" {word}" for word in words)


def print_answer(answer: "Answer") -> None:
    title = caption(vars(answer))
    if answer.confidence < 0.5:
        title += " (its silhouette is doubtful; check it with --sheet)"
    say(f"{title}: {answer.error}" if answer.error else title, result=True)
    is_fragment = any(hit.edge_fit is not None for hit in answer.hits)
    several = len({hit.source for hit in answer.hits}) > 1
    fields = list(dict.fromkeys(name for hit in answer.hits for name in hit.fields))[:_SHOWN_FIELDS]
    rows = [
        (
            f"{rank:>4}",
            f"{hit.score:.3f}" + (" match" if hit.match else ""),
            *([f"{hit.edge_fit:.0%}"] if is_fragment else []),
            hit.label,
            f"{round(hit.angle) % 360:>3}°" + (" mirrored" if hit.mirrored else ""),
            caption(vars(hit)) + (f" in {hit.source}" if several else ""),
            *(hit.fields.get(name, "")[:24] for name in fields),
        )
        for rank, hit in enumerate(answer.hits, 1)
    ]
    if rows:
        print_table(["Rank", "Score", *(["Edge fits"] if is_fragment else []), "Label", "Turn", "Shape", *fields], rows)
    elif not answer.error:
        say(f"No hits: {answer.note or 'the collection is empty'}", result=True)
    say("", result=True)


def print_evaluation(result: "Evaluation") -> None:
    rows: list[tuple[str, str]] = [
        (
            "Shapes",
            f"{result.shapes:,} in {len(result.classes)} classes by {result.by}"
            + (", turned at random" if result.turned else ""),
        )
    ]
    if found := result.retrieval:
        rows += [
            ("Search", found.method),
            ("  Bull's-eye", f"{found.bulls_eye:.1f}"),
            ("  Top-10 hits", f"{found.top_10_hits:,.0f} of {10 * found.queries:,}"),
            ("  Mean average precision", f"{found.mean_average_precision:.1f}"),
        ]
    if given := result.classification:
        rows += [
            ("Classification", f"{given.method}; {given.protocol}"),
            (
                "  Accuracy",
                f"{given.accuracy:.1f}" + (f" ± {given.accuracy_spread:.1f}" if given.accuracy_spread else ""),
            ),
        ]
        rows += [("  Accuracy a view", f"{given.view_accuracy:.1f}")] if given.view_accuracy is not None else []
        rows += [("  Precision, recall, F1", f"{given.precision:.1f}, {given.recall:.1f}, {given.f1:.1f}")]
        right = {
            name: row[i] / sum(row)
            for i, (name, row) in enumerate(zip(result.classes, given.confusion, strict=True))
            if any(row)
        }
        if weakest := [
            f"{name} {100 * right[name]:.0f}" for name in sorted(right, key=right.__getitem__)[:5] if right[name] < 1
        ]:
            rows.append(("  Weakest classes", ", ".join(weakest)))
    for name, values in result.wilks_lambda.items():
        if len(values) <= 12:  # The JSON has the longer ones.
            rows.append((f"  Wilks' lambda, {name}", " ".join(f"{value:.3f}" for value in values)))
    print_table(rows[0], rows[1:])
    if result.note:
        say(result.note)
