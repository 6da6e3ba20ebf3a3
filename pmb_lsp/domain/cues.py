"""The turns of phrase that mark a standing rule, and those that limit one to the moment.

They are matched against lower-cased sentences. "Always" and "never" count only in the shape of an order,
since "it always fails" reports a fault.
"""

import re


def any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{phrase})" for phrase in phrases))


def words(*alternatives: str) -> str:
    return rf"\b(?:{'|'.join(alternatives)})\b"


CLAUSE = r"(?:^|[,;:] |\s[-–—]+\s|—)(?:(?:and|but|so|also|please|pls|just) )*"
DO_NOT = r"(?:do not|don'?t)"
_NOT_AN_ORDER = (
    r"(?!(?:mind|the|an?|been|seen|had|heard|thought|knew|got|saw|said|told|was|is|so|good|nice|happy|glad"
    r"|true|false|null|none|empty|fun|ending|gonna|on|at|in|as|with|same|getting"
    r"|get an?|have|\w+[^e\W]ed|\w+[^su\W]s|\w{3,}ing)\b)"
)
_PROJECT = r"(?:repo|repository|project|codebase|team)"
_HABITS = r"(?:use|write|put|keep|name|store|prefer|allow|avoid|commit|import|mock|log|call|raise|throw|pin)"

# A verdict on the work, which carries no rule and is left off the front of one.
OPENING = re.compile(
    r"(?:(?:no+|nope|wait|stop|wrong|ugh|hm+|ok(?:ay)?|again|also|actually|but|and|hey|nit|thanks"
    r"|rejected|(?:changes )?requested(?: changes)?|requesting changes|remember|note|important|please"
    r"|(?:that|this)(?:['’]s| is) (?:wrong|not right)|nein|falsch|non|não|нет|стоп|不对|不行|不|いや|違う)"
    r"(?:\s*[,.!:;，。、！]+|\s+[-–—]+\s)\s*)*",
    re.IGNORECASE,
)

# The person says outright that it holds beyond this task.
OUTLASTING = any_of(
    words(
        "from now on|going forward(?! with)|from here on|as a (?:general )?rule|for future reference",
        "ab (?:jetzt|sofort)|von (?:nun|jetzt) an|in zukunft|(?:zu)?künftig",
        "a partir de (?:ahora|agora)|de (?:ahora|agora) e[nm] (?:adelante|diante)|daqui pa?ra frente",
        "désormais|dorénavant|à l'avenir|à partir de maintenant|впредь|отныне|на будущее|в дальнейшем",
    ),
    rf"{CLAUSE}(?:next time|in (?:the )?future),? (?!(?:we|i|it|the|this|that|there|is|will)\b)",
)

STANDING = any_of(
    rf"{CLAUSE}(?:never|always|{DO_NOT} ever)(?:,? ever)? {_NOT_AN_ORDER}[a-z]",
    # "It should never happen" is an expectation, so the subject must be named.
    r"^(?!(?:if|when|however)\b).*(?<!\bthat )(?<!\bwhich )(?<!\bthis )(?<!\bit )(?<!\bthey )"
    r"\b(?:must|should|(?:has|have|needs?) to) (?:always|never) (?!have \w+e[dn])",
    r"^(?:\w+ )?(?!this|its)\w{3,}s (?:must|(?:should|may)(?: not|n't))\b",
    r"^(?:all|every|each|any new) (?!(?:of )?(?:the|these|those|tests)\b).*"
    r"\b(?:must|belongs?|go(?:es)? in)\b",
    rf"{CLAUSE}we (?:(?:only|{DO_NOT}(?: ever)?) {_HABITS}|prefer|avoid)\b",
    rf"{CLAUSE}we (?:always|never) (?!get|see|have|hit|end|need|want){_NOT_AN_ORDER}\w",
    rf"{CLAUSE}(?:we|(?:this|our) {_PROJECT}) {_HABITS}s?\b.*"
    + words(f"not(?! sure)|never|instead of|rather than|everywhere|in this {_PROJECT}|for (?:all|every)"),
    rf"^in this {_PROJECT},? (?!wh|how|do\b|is\b)(?:we )?(?:{_HABITS}|{DO_NOT}|.*\b(?:must|go|live))\b",
    words("(?:our|the) (?:convention|policy|house style)(?: here)? is|by convention"),
    rf"{CLAUSE}(?:stop|quit) (?!(?:try|work|runn|think|everyth|explain|talk)ing)"
    r"\w+ing\b(?! th(?:e|is|at)\b)",
    rf"\b(?:told|keep telling) you(?: \w+)?[,:]? (?:not to|to never|{DO_NOT})",
    rf"{CLAUSE}i (?:always )?prefer (?!the\b|this|that|it\b|your|option).* (?:over|to|rather than) ",
    r"^make sure (?:you|to) (?:always|never) |^no \w.*, ever\b",
    # German
    r"^(?:bitte )?keine? .* (?:verwenden|benutzen|nutzen)\b",
    r"(?:^|, )(?:bitte )?(?:verwende|benutze?|nutze?|schreibe?|nimm|mache?|füge|lege?|ändere"
    r"|committe|setze?)\b"
    r".*\b(?:immer|nie|niemals)\b(?! noch| wieder)",
    r"^(?:bitte (?:immer|nie)|niemals)\b|\bwir (?:verwenden|benutzen|nutzen)\b.*\b(?:immer|nie"
    r"|kein\w*|nicht)\b",
    r"\b(?:muss|müssen|darf|dürfen|soll|sollen)\b.*\b(?:immer|nie|niemals)\b(?! noch| wieder)",
    # Spanish and Portuguese
    r"(?:^|, )(?:por favor,? )?(?:nunca|jamás|jamais) (?:uses?|hagas|faça|pongas|coloque|escribas|escreva"
    r"|edites?|modifiques?|guardes?|subas?|añadas|adicione|toques|borres|altere)\b",
    r"(?:^|, )(?:por favor,? )?(?:(?:usa|use|utiliza|escribe|escreva|pon|añade|ejecuta|rode) s(?:i)?empre"
    r"|sempre (?:use|escreva|rode|coloque|adicione)|(?:no uses|não use) (?!es[aeost]|is[st]o|el |la |[oa] ))",
    words(
        "(?:siempre|sempre|nunca|no|não) usamos|(?:siempre|sempre|nunca) de[bv]e[nms]?"
        "|de[bv]e[nm]? \\w* ?si?empre"
    ),
    # French
    words("(?:doit|doivent|faut) (?:toujours|jamais)"),
    r"(?:^|, )(?:ne |n')(?!marche|fonctionne)\w+ (?:plus )?jamais\b|\bon n'utilise (?:pas|jamais)\b",
    r"(?:^|, )(?:utilise[sz]?|écris|écrivez|mets|mettez|ajoutez?|lancez?) toujours\b",
    # Russian
    words("мы (?:не |никогда не |всегда )использу\\w+"),
    r"\b(?:никогда(?: больше)? не|всегда|больше не) \w+(?:й|йте|ите|ши|ди|ви|ь(?<!сь)(?<!шь))\b",
    r"^не (?:используй|хардкодь)(?:те)? (?!эт|его|её)|\b(?:всегда|никогда не) долж\w+",
    # Chinese and Japanese
    "(?:以后|今后|从现在(?:开始|起))(?!再|可能|会).{0,12}(?:不要|别|都|请|必须|一律|要)|永远不要|永远别|绝对不要|一律|禁止使用"
    "|不要.{0,10}硬编码",
    "(?:始终|总是要|统一)(?:使用|用)|(?:我们|项目).{0,6}(?:不用|不使用|只用)|^(?:请)?不要(?:再)?(?:使用|用)(?!这|那|它)",
    "(?:今後|これから|次から|常に|必ず|絶対に|二度と).*(?:ください|ないで|こと|して|使って)[。！]?$|は禁止",
)

# A plain "don't" or "use this, not that" is a rule only when it is about a practice, not about one thing.
PROHIBITION = re.compile(rf"(?:please |pls )?(?:{DO_NOT}|(?:you|we) (?:must|should)(?: not|n't)) (\S+) (.+)")
AVOIDANCE = re.compile(
    r"(?:please )?(?:avoid|no more) (?!.*\b(?:the|this|that|these)\b)|(?:please )?prefer .* (?:over|to) "
)
SUBSTITUTION = re.compile(
    r"(?:please )?use (?!(?:an?|this|that|my|your|option|version|port|line)\b)[^\d]+"
    r"(?:,? not| instead of| rather than) (?!(?:the|an?|this|that)\b)[^\d]+"
)
PRACTICES = re.compile(
    r"use|hard-?code|mock|swallow|catch|suppress|silence|disable|replace|log|import|inline|cast|store|put"
    r"|abbreviate|expose|rely|depend|mutate|call|throw|raise|concatenate|nest|force-push|introduce|bypass"
)
NO_PRACTICE = re.compile(
    r"worry|bother|know|think|care|understand|see|mind|like|want|need|have|get|forget|be|do|go|stop|wait|ask"
    r"|reply|answer|respond|tell|explain|start|implement|fix|try|overthink|waste|spend|apologi[sz]e|give"
    r"|panic|remember|really|even"
)
# "Comments", but not "the comment" or "these comments".
A_KIND_OF_THING = re.compile(
    r"(?!(?:the|this|that|these|those|it|them|my|your|any|more|an?|to|in|on|up)\b)(?:\w+ )?\w{3,}s(?<!ss) \w"
)
ONE_THING = re.compile(
    r"(?:it|them|in|on|out|that|my|your)\b|(?:this|those|these)(?: \S+)?(?:[,.!]|$)|this (?:in|for|on|with)\b"
    r"|.*\b(?:here|there|just|now)\b"
)
A_VALUE = re.compile(
    r"\b(?:here|there|for (?:this|that|the)|red|green|blue|black|white|gr[ae]y|left|right|\w+day)\b"
)
REASON = any_of(
    words("because|since|otherwise|by hand|manually|directly|public|without (?:asking|checking|my)"),
    r"\b(?:it's|it is|they're|they are|is|are) (?:auto-?)?(?:generated|vendored|deprecated|frozen|public)",
)

# What follows a rule and belongs to it: its reason, or what to do instead.
SEQUEL = any_of(
    r"^(?:it|they|because|otherwise|we|our|use|prefer|instead)\b|\binstead\b",
    r"^(?:verwende|nutze|usa|use|utilise|используй)\b",
)
FOR_THE_MOMENT = any_of(
    words(
        "for now|right now|just now|yet|this time|this once|today|tonight|tomorrow|at the moment"
        "|for the moment",
        "until|temporarily|for a (?:sec|second|minute|moment)|i'll|i will|let me|later|never ?mind|anymore",
        "(?:in|for|on) this (?:one|pr|commit|task|case|run|step|session|chat|branch|change|round"
        "|demo|answer)",
        "while (?:i|we|you)|line \\d+|i'm|i am|still|for (?:this|that)(?=\\W*$)|just do it",
        "vorerst|erst ?mal|diesmal|heute|noch nicht|por ahora|esta vez|hoy|todavía|por enquanto"
        "|desta vez|hoje",
        "pour l'instant|pour le moment|cette fois|aujourd'hui|пока|сейчас|сегодня|в этот раз",
    ),
    "暂时|这次|今天|先不|先别|今回|今日|とりあえず|一旦",
)
UNSURE = any_of(
    words("maybe|perhaps|probably|might|not sure|i wonder|i guess|i thought|what if|whether|kidding|lol"),
    r"^(?:why|how|what|should|shouldn't|can|could|would|is|are|does|did|do (?:we|you|i))\b",
    r"[?？¿]|[吗呢][。]?$|ですか",
)
# Somebody else's words, or what a feature is to do.
REPORTED = any_of(
    words("says?|said|reads|writes|wrote|told me|according to|here(?:'s| is| are)|(?:should|must) be(?=:)"),
    words("quote|translate|reword|rephrase|proofread|summari[sz]e"),
    r"^(?:from|per) .*:|^(?!.*\b(?:things|rules|notes|changes|problems|issues)\b).*:$",
    words("but (?:it|they|i|now)|expected|acceptance criteria|requirements?:"),
)
TASK = re.compile(
    r"(?:(?:now|next|then|please|also|ok|okay|and|let's),? )*(?:add|implement|create|build|write|make|fix"
    r"|refactor|update|change|rename|generate|migrate|convert|set up|investigate|find|check|review|look|debug"
    r"|i (?:need|want)|we need|can (?:you|we)|could (?:you|we)|let's(?! not| always| never))\b"
    r"(?! sure\b| (?:it|that|this)(?: back)?(?:[.,!]|$))"
)
# A question at the end asks about what came before, unless it asks for the work again.
ASKS_ABOUT = re.compile(r"(?!(?:can|could|would|will) you|(?:ok|okay|got it|understood|clear)\W*$).*[?？]$")
APPROVAL = re.compile(
    r"(?:perfect|great|lgtm|looks (?:good|great)|approved|nice|good (?:job|work)|exactly)\b(?!.*\bbut\b)"
)
POINTS_BACK = any_of(
    r"\b(?:do(?:ing)?|use|touch|change|edit) (?:that|this|it|them|those)\b(?! \w{4,}\b(?<!again))"
)
# Words that name nothing: a rule needs more than these.
FILLER = any_of(
    words(
        "never|always|ever|again|do|doing|don'?t|not|that|this|it|them|those|please|stop|from|now|on"
        "|use|the|a",
        "be|more|careful|next|time|going|forward|i|you|told|to|like|so|better|try|harder|give|up"
        "|touch|change",
    ),
    r"\W",
)
