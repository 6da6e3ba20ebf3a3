"""The kinds of remark in which people correct an agent for good. Most such remarks are not lasting.

These cues are broad on purpose: a match costs one line of context, and the agent judges the rest.
They are matched against lower-cased sentences, in English, German, Spanish, Portuguese, French, Russian,
Chinese and Japanese.
"""

from pmb_lsp.domain.cues import CLAUSE, DO_NOT, OUTLASTING, any_of, words

_NO_DEED = "know|think|see|understand|get|have|worry|mind|care|remember|recall|seem|really|even|quite|believe"

PROHIBITION = any_of(
    rf"(?:{CLAUSE}|\b(?:please|pls|and|but|so|we|you) )(?:{DO_NOT}|dont) (?!(?:{_NO_DEED})\b)\w[^?]*$",
    r"(?<!^)(?<!\bit )(?<!\bthis )(?<!\bthat )\b(?:should|must)(?: not|n'?t)\b(?!.*\?)|\blet's not\b",
    rf"{CLAUSE}(?:stop|quit) \w+ing\b|{CLAUSE}no (?:more|need|\w+s (?:in|on)|\w+ing)\b",
    r"\b(?:can|could) (?:we|you) (?:please )?(?:not|stop|stick)\b|\b(?:no|don't|do not) need (?:to|for)\b",
    words("(?<!to )avoid|not allowed|forbidden|banned|off[- ]limits|refrain|hands off"),
    words(
        "bitte (?:nicht|keine?n?)|vermeide\\w*|verboten|(?:darfst|dürfen|sollst) .*(?:nicht|keine?n?)|hör auf"
    ),
    r"^(?:keine?n?|nicht) .*en\b|^(?:verwende|benutze?|nutze?|mache?|schreibe?|ändere) .*\b(?:nicht"
    r"|keine?n?)\b",
    rf"{CLAUSE}(?:por favor,? )?(?:no \w+(?:es|as)|não (?!é|está|sei|funciona|tem|há)\w+[ea]) ",
    words("evit[ae]\\w*|évite[rz]?|prohibido|proibido|interdit|deja de|pare de|arrête[sz]? de|ne faut pas"),
    rf"{CLAUSE}(?:ne |n')(?!marche|fonctionne)\w+ (?:pas|plus)\b|^(?:pas|plus) de ",
    r"\bне (?:надо|нужно|стоит|\w+(?:й|йте|ите|ши|ди|ви|авь))\b|\b(?:нельзя|хватит|перестань|избегай)",
    "不要|不用|别再|别用|不许|不准|禁止|避免|ないで|しないこと|やめて|避けて",
)
GENERALISATION = any_of(
    OUTLASTING.pattern,
    # "It always fails" and "it was never set" report a fault.
    r"\b(?:always|never)\b(?! ?mind| (?:\w+ly )?\w+(?:[^e\W]ed|[^su\W]s)\b)",
    words(
        "whenever|wherever|(?:every|each|any|next) ?time|(?:before|after) (?:each|every)|in general|generally"
    ),
    words("(?:all|any|every) (?:new|future)|as usual|we (?:usually|normally|typically)"),
    words("(?:happen|happening|do (?:this|that|it)) again"),
    words("(?:in|for) (?:the )?future|everywhere|ever|(?:where|when) possible|(?:make|be) sure (?:to|you)"),
    rf"{CLAUSE}(?:when|before|after) you\b[^?]*$",
    r"^(?:all|every|each|any|new) .*\b(?:must|should|needs?|ha(?:s|ve) to|go(?:es)?|gets?|belongs?)\b",
    words("immer(?! noch)|nie|niemals|jedes mal|grundsätzlich|generell|nächste[ns] mal"),
    words("si?empre|nunca|jamás|jamais|cada vez|toda vez|próxima vez|toujours|chaque fois"),
    words("prochaine fois|всегда|никогда|каждый раз|в следующий раз"),
    "以后|今后|下次|总是|永远|始终|每次|一律|统一|必须|今後|これから|次から|常に|必ず|絶対|毎回|二度と|いつも",
)
REQUEST_TO_REMEMBER = any_of(
    rf"{CLAUSE}(?:remember|important:)|\byou(?:'ll)? (?:can |will )?remember\b",
    words(
        "(?:keep|bear) in mind|(?:make a|take) note|(?:note|write) (?:this|that|it)(?: down|(?= ?\\w*\\W*$))"
    ),
    r"\b(?:(?:in)?to|in|update) (?:\w+ )?(?:(?:claude|agents|gemini)\.md|your memory)\b",
    words("merke? dir|recuerda|lembre|retiens|souviens-toi|запомни\\w*"),
    "记住|覚えて",
)
PREFERENCE = any_of(
    words("prefer(?:s|red|ence|ably)?|i'?d rather|i (?:hate|dislike)|not a fan|i want you to"),
    rf"\b(?:i|we) (?:really )?(?:{DO_NOT}|dont) (?:really )?(?:like|want)\b",
    rf"{CLAUSE}(?:(?:you|we) (?:should|can|must) )?(?:only )?(?:use|run)\b.*(?:\bnot\b|instead|rather than)",
    rf"{CLAUSE}(?:please )?use (?!(?:an?|this|that|option)\b)[^?]*$",
    rf"{CLAUSE}we should (?:be \w+ing|use|only|keep|stick|try to)\b",
    rf"{CLAUSE}(?:only (?:use|run|commit|push|edit)|keep(?! going))\b",
    words(
        "bevorzug\\w+|lieber|prefiero|prefiro|preferimos|préf[èé]r\\w+|предпочита\\w+|no me gusta|não gosto"
    ),
    r"^(?:verwende|benutze?|nutze?|usa|use|utilise[sz]?|используй)\b.*"
    + words("statt|anstatt|en vez de|en lugar de|em vez de|au lieu de|plutôt que|pas|вместо|а не"),
    "我喜欢|不喜欢|优先|而不是|ではなく|じゃなく|好み",
)
REPROACH = any_of(
    r"\bwhy (?:did|do|are|have|would|were)(?:n'?t)? (?:you|u|we)\b|\byou(?:'ve|'re) \w+(?:ed|ing)\b",
    r"\byou(?:'ve| have)? (?:just )?(?:forgot|missed|ignored|skipped|broke|didn'?t|did not|keep|never)",
    r"\byou(?:'re| are| were)(?: not|n'?t)? supposed\b|\byou (?:should|must|need to|have to)\b",
    words("warum hast du|du hast .*vergessen|por qué (?:has|hiciste|usaste)|olvidaste|por que você|esqueceu"),
    words("pourquoi (?:as-tu|tu as|avez-vous)|tu as oublié|(?:зачем|почему) ты|ты забыл"),
    "你为什么|你怎么|你忘了|なんで.*の|なぜ.*した|忘れて",
)
REPETITION = any_of(
    words("(?:told|telling|asked) you|i (?:already |just )?said|how many times|once again|yet again"),
    r"^again\b|\byou\b(?<!can you)(?<!could you) \w+ed\b.*\bagain\b",
    words("schon wieder|habe? .*gesagt|te (?:lo )?(?:dije|he dicho)|já (?:te )?(?:disse|falei)|déjà dit"),
    words("(?:уже|же) (?:говорил|просил)\\w*|сколько раз"),
    "说过|你又|言った|何度も",
)
CONVENTION = any_of(
    words("conventions?|policy|principles?|philosophy|directive|guidelines?|rule of thumb|source of truth"),
    words("house style|style guide|(?:best|good|bad) practices?|idiomatic"),
    words(
        "(?:our|existing|same) (?:rule|standard|style|pattern)s?|for consistency|not how|(?:be|stay"
        "|keep \\w+) consistent"
    ),
    r"\b(?:in|for) (?:this|our) (?:repo|repository|project|codebase|code base|team)\b(?!.*\?)",
    r"(?<!can )(?<!could )(?<!should )(?<!do )(?<!if )(?<!shall )\bwe (?:only |usually |normally )?"
    r"(?:use|write|put|keep|name|follow|call|commit|run|are using|want (?:to|all|every))\b[^?]*$",
    r"\bwe're using\b|\b(?:belongs?|lives?|goes) (?:in|under|next to)\b",
    r"^(?:[\w-]+ ){0,2}(?!this|its)\w{3,}s (?:must|should|ha(?:s|ve) to|go (?:in|under))\b",
    words("wir (?:verwenden|benutzen|nutzen|schreiben)|bei uns|konvention|usamos|convención|convenção"),
    words("(?:en|in|dans) (?:este|diesem|ce) (?:proyecto|projekt|projet|repo)|neste (?:projeto|repo\\w*)"),
    words("on (?:n')?utilise|nous utilisons|мы (?:не )?(?:используем|пишем)|у нас принято|в этом проекте"),
    "我们(?:不|只|都)?(?:使)?用|这个项目|约定|规范|このプロジェクト|規約|ルール|ことにして",
)

_KINDS = (PROHIBITION, GENERALISATION, REQUEST_TO_REMEMBER, PREFERENCE, REPROACH, REPETITION, CONVENTION)

# People seldom give an order. They say what ought to be, or ask. That is too common to count alone, so it
# counts only when it is about how the work is done, which outlasts a task as a feature's details do not.
JUDGEMENT = any_of(
    words("should(?:n'?t)?|must|(?:we|you) (?:really |also )?(?:need|have|ought) to|make sure|ensure"),
    words("why|did you|i (?:don't|do not) think|(?:can|could) (?:we|you) (?:please )?(?:keep|follow)"),
    rf"{CLAUSE}(?:let's )?(?:keep(?! going)|stick|follow|match|only|not|no)\s|\bi(?:'d| would) like\b",
    r"(?:\bnot|n't|\bno) (?:\w+ )?(?:sense|point|good|great|ok|okay|right|correct|acceptable|needed"
    r"|necessary)\b",
    words("instead|rather than|too \\w+|(?:before|after) \\w+ing"),
    words("sollten|müssen|deberíamos|debemos|hay que|devemos|deveríamos|il faut|devrait|надо|нужно|должны"),
    "应该|需要|べき|ほうがいい",
)
WAY_OF_WORKING = any_of(
    words(
        r"commit(?:s|ting)?|push\w*|rebas\w+|amend\w*|prs?|pull requests?|tickets?|review(?:s|ing)?",
        r"ci|tdd|tests|testing|mock\w*|lint\w*|fmt|format(?:ter|ting)|plans?|planning|sub-?agents?|workflow",
        "docs|documentation|comments|changelog|style|names|naming|terminology|language|patterns?",
        r"types|interfaces?|constants?|logs|logging|errors|dependencies|librar\w+|packages?|imports?|helpers",
    ),
    r"\b(?:kommentar|dokument|prueba|comentario|testes|comentário|commentaire|коммит|тест|комментари)",
    "提交|测试|注释|文档|コミット|テスト|コメント",
)


def may_correct(sentence: str) -> bool:
    is_about_the_work = JUDGEMENT.search(sentence) and WAY_OF_WORKING.search(sentence)
    return bool(is_about_the_work) or any(kind.search(sentence) for kind in _KINDS)
