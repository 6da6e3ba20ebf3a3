"""Tries patterns, `never_write` and `also_change` on the commits that change their files."""

from collections.abc import Iterator, Sequence

from pmb_lsp.code.commits import ChangedFile, Commit, changes_in
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.rule_scope import files_of
from pmb_lsp.engine.evidence.chances import is_about_lines
from pmb_lsp.engine.evidence.past import Occasion, Past
from pmb_lsp.engine.evidence.past_lines import LineJudge
from pmb_lsp.exchange.shared_files import is_a_lesson
from pmb_lsp.rules.watch import Watch

_FILES_PER_READ = 200
_MAX_FILES = 2_000  # a commit with more brings in other people's code, and its lines are not read


class CommitReplay:
    def __init__(self, request: Request, lessons: Sequence[Memory]) -> None:
        self._request = request
        self._judges = {each.id: LineJudge(request, each) for each in lessons if is_about_lines(each)}
        self._paired = [
            (each, files_of(request, each)) for each in lessons if "also_change" in each.details["rule"]
        ]
        self.pasts = {name: Past() for name in (*self._judges, *(each.id for each, _ in self._paired))}

    def through(self, commits: Sequence[Commit]) -> Iterator[int]:
        """It yields how many are done."""
        waiting: list[tuple[Commit, list[ChangedFile]]] = []
        for number, commit in enumerate(commits, 1):
            files = [each for each in commit.files if not is_a_lesson(each.path)]
            self._judge_files(commit, [each.path for each in files])
            read = [each for each in files if any(j.covers(each.path) for j in self._judges.values())]
            waiting += [(commit, read)] if 0 < len(read) <= _MAX_FILES else []
            if number == len(commits) or sum(len(each) for _, each in waiting) >= _FILES_PER_READ:
                yield from (number for _ in self._judge_lines(waiting))
                waiting = []
            yield number

    def _judge_files(self, commit: Commit, paths: list[str]) -> None:
        for lesson, covers in self._paired:
            watch = Watch(lesson.details["rule"], covers)
            watch.edit(paths)
            found = [
                Occasion(commit.at, each.is_kept, next(filter(covers, paths))) for each in watch.end_of_turn()
            ]
            self.pasts[lesson.id].add(commit.id, found)

    def _judge_lines(self, commits: list[tuple[Commit, list[ChangedFile]]]) -> Iterator[None]:
        changes = changes_in(self._request.checkout, [each for _, files in commits for each in files])
        for commit, files in commits:
            for name, judge in self._judges.items():
                own = [changes[each] for each in files if each in changes and judge.covers(each.path)]
                found = judge.judge(own, is_whole=True)
                self.pasts[name].add(
                    commit.id, [Occasion(commit.at, j.is_kept, j.fault or "") for j in found]
                )
                yield
