"""Imports a rules file, which is followed from then on."""

from pathlib import Path

from pmb_lsp.engine.memories.revisions import is_retired
from pmb_lsp.engine.rules_files.orphans import restore_orphans
from pmb_lsp.engine.rules_files.reading import Occasion, Reading
from pmb_lsp.engine.rules_files.sync import follow_rules_files
from pmb_lsp.engine.state.rules_watch import News
from pmb_lsp.engine.team.repairs import mend_shared_files
from pmb_lsp.engine.transfer.run import ImportRun
from pmb_lsp.exchange.records import ImportBatch


def import_rules(run: ImportRun, batch: ImportBatch, file: Path) -> None:
    """A rule may have moved between files, so the first call takes all of the run's rules files."""
    if run.rules_files:
        files, run.rules_files = run.rules_files, []
        _import(run, [run.request.checkout.relative(each) or each.as_posix() for each in files])


def _import(run: ImportRun, paths: list[str]) -> None:
    """The report also has what the lessons have followed by themselves since the last import."""
    request, engine = run.request, run.request.engine
    for path in paths:
        for restored in restore_orphans(request, path, dry_run=run.dry_run):
            run.list_lesson("lessons", restored, restored.id, restored.author, path)
    with engine.workbench.following:
        reading = follow_rules_files(request, Occasion(paths, is_thorough=True), dry_run=run.dry_run)
        watch = engine.workbench.rules_watches[request.checkout.root]
        news, own = watch.news.copy(), {each.id for each in watch.lessons if each.path in paths}
        if not run.dry_run:
            watch.news.clear()
    with engine.locked():
        lessons = [(name, lesson) for key, name in news.items() if (lesson := engine.catalog.find(key))]
    for name, lesson in lessons:
        run.list_lesson(name, lesson, lesson.id, lesson.author, lesson.details.get("rules_file", ""))
    if run.dry_run:
        _list_planned(run, reading)
    else:  # a shared file may have been on another branch when its lesson got its heading
        run.report["problems"] += mend_shared_files(engine, request.checkout.root, own).values()


def _list_planned(run: ImportRun, reading: Reading) -> None:
    for draft, author in reading.added:
        run.list_lesson("lessons", draft, None, author, draft.details["rules_file"])
    for each in (each for each in reading.revisions if each.state == "live" or is_retired(each)):
        name: News = "retired" if is_retired(each) else "mended"
        if "rules_file" in each.details:  # a shared lesson only lets go of its line
            run.list_lesson(name, each, each.id, each.author, each.details["rules_file"])
