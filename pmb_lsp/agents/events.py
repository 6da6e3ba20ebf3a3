"""What an agent's lifecycle hooks report, in words that are the same for every agent."""

from typing import Literal, NotRequired, TypedDict

from pmb_lsp.domain.shell import Shell

EventKind = Literal[
    "start",  # a conversation begins, is resumed or is cleared
    "compacted",  # its earlier turns have been replaced by a summary
    "subagent_start",  # a subagent begins, with a context of its own
    "prompt",  # a turn begins, unless the agent has prompted itself
    "attempt",  # it is about to run a command or to write files, and can still be refused
    "read",  # the agent has read files
    "edit",  # it has written files
    "command",  # a shell command has finished
    "web",  # it has read from the web
    "memory_call",  # it is about to call one of our MCP tools
    "stop",  # the turn is over
    "end",  # the conversation is over
]
Speaker = Literal["agent", "unsure"]  # the next stop settles an unsure one


class TextEdit(TypedDict):
    """What an attempt would write in one place."""

    path: str
    old: NotRequired[str]  # the text that it replaces; without it, the whole file
    new: str
    below: NotRequired[str]  # `old` is looked for from this text on
    everywhere: NotRequired[bool]  # each `old` is replaced, and not only the first


class Event(TypedDict):
    id: str  # the same when one event is delivered twice, and for no two events
    # Where the agent gives no id, two hooks may each make up their own. These two then tell a repeat.
    likeness: NotRequired[str]  # the same for events that only their time tells apart
    hook: NotRequired[str]  # the same for all that one entry in the agent's settings delivers
    kind: EventKind
    agent: str  # its name, without `agent:`
    conversation: str  # the agent's own id for it
    at: float
    cwd: str
    room: int  # how many bytes of a reply reach the model; 0 if none do, or if it comes late
    is_new: NotRequired[bool]  # at a start: it resumes nothing, though its first prompt may have come first
    turn: NotRequired[str]  # the agent's own id for the turn
    transcript: NotRequired[str]
    prompt: NotRequired[str]
    prompt_length: NotRequired[int]  # where only the prompt's correction was spooled
    speaker: NotRequired[Speaker]  # of a prompt, unless it is the person
    digest: NotRequired[str]  # of a prompt
    scheduled: NotRequired[list[str]]  # the digests of all the prompts that the agent will send itself
    waiting: NotRequired[bool]  # at a stop: subagents are still at work
    answer_by: NotRequired[float]  # when the hook gives up. A spooled event has none
    can_send_back: NotRequired[bool]  # at a stop: the agent would go on if it were refused
    sent_back: NotRequired[bool]  # at a stop: a hook refused the one before it
    answers: NotRequired[str]  # at a stop: the digest of the person's prompt that it ends
    subagent: NotRequired[str]  # the one that it comes from. A reply reaches only that subagent
    subagent_kind: NotRequired[str]  # the agent's own name for that sort of subagent
    # For losses of context that no hook announces. The same moment may be reported many times.
    compacted_at: NotRequired[float]  # all that was told before this moment is gone
    rewound_to: NotRequired[list[float]]  # all that was told between these two moments is gone
    from_above: NotRequired[bool]  # the agent was started above this repository, so no start woke its engine
    is_passing: NotRequired[bool]  # `cwd` was chosen for this one command, and the agent has not moved there
    paths: NotRequired[list[str]]  # absolute, or from `cwd`
    edits: NotRequired[list[TextEdit]]  # of an attempt, beside its `paths`
    command: NotRequired[str]
    shell: NotRequired[Shell]  # that the command is for. Without it, the line's own syntax decides
    exit_code: NotRequired[int | None]  # None if unknown, or if it was interrupted or is still running
    output: NotRequired[str | None]  # its end; None if the agent does not tell
    finished: NotRequired[bool]  # false if it was interrupted, timed out or went to the background
    seconds: NotRequired[float]
    tool: NotRequired[str]  # of a memory call, without the agent's prefix
    call: NotRequired[str]  # the agent's own id for a memory call


class Injection(TypedDict):
    id: int
    text: str  # for the model; may be empty
    notice: NotRequired[str]  # for the person, where the agent can show one
    refusal: NotRequired[str]  # why the attempt or the stop is refused, for the model
    is_unrecorded: NotRequired[bool]  # the store could not take the event
