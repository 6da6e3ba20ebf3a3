"""Scores a lower-cased sentence for how much it sounds like a correction that will last.

People seldom give an order. They ask, suggest or state a fact, and each sign of that is too common to count
alone. So signs add up, and signs of a passing task count against. Most weak signs are in English only.
"""

from pmb_lsp.domain.cues import CLAUSE, DO_NOT, OUTLASTING, any_of, words

_NOT = r"(?: not|n'?t)"
_NOT_ASKED = "".join(rf"(?<!\b{word} )" for word in ("can", "could", "should", "would", "do", "did", "if"))

PROHIBITION = any_of(
    rf"(?:{CLAUSE}|\b(?:please|pls|and|but|so) ){DO_NOT} (?!know|think|see|understand|get|worry|have)",
    rf"{CLAUSE}(?:(?:stop|quit) \w+ing|no (?:more|need|(?:\w+ )?\w+(?:s|ing)))\b",
    words("(?:let'?s|(?:can|could) (?:we|you)) (?:not|stop)|(?<!to )avoid|refrain|not allowed|forbidden"),
)
GENERALISATION = any_of(
    # "It always fails" and "it was never set" report a fault.
    r"\b(?:always|never)\b(?! ?mind| (?:\w+ly )?\w+(?:[^e\W]ed|[^su\W]s)\b)",
    words("(?:when|where)?ever|everywhere|(?:every|each|any|next) ?time|(?:in|for) (?:the )?future"),
    words("in general|generally|usually|normally|typically|ideally|tend to|whe(?:re|n) possible"),
)
REQUEST_TO_REMEMBER = any_of(
    rf"{CLAUSE}(?:remember|important:)|\byou(?:'ll)? (?:can |will )?remember\b|记住|覚えて",
    words(r"in mind|fyi|so you know|(?:a|take|please) note|note (?:this|that|it)|write \w+ down"),
    words(r"(?:claude|agents|gemini)\.md|cursor ?rules|your memory|(?:next|future) (?:session|agent)s?"),
    words(r"merke? dir|recuerda|lembre|retiens|souviens-toi|запомни\w*"),
)
PREFERENCE = any_of(words(rf"prefer\w*|i'?d rather|hate|dislike|not a fan|(?:i|we) {DO_NOT} (?:like|want)"))
CONVENTION = any_of(
    words(r"convention\w*|policy|principles?|philosophy|guidelines?|(?:a|the|our|general) rule|habit"),
    words(r"style ?guide|practices?|idiomatic|consisten\w+|standardi[sz]e|not how|stick (?:to|with)"),
    words("source of truth|deprecated|(?:call|name) (?:it|them|these|this)|settle on|let'?s agree"),
)
REPROACH = any_of(
    rf"\bwhy (?:not|(?:did|do|are|have|would|were){_NOT}? (?:you|u|we))\b|\b(?:you're|you are) supposed\b",
    r"\byou(?:'ve| have)? (?:just )?(?:forgot|missed|ignored|skipped|broke|didn'?t|did not|keep|never)",
    words("warum hast du|du hast .*vergessen|por qué (?:has|hiciste|usaste)|olvidaste|por que você|esqueceu"),
    words("pourquoi (?:as-tu|tu as|avez-vous)|tu as oublié|(?:зачем|почему) ты|ты забыл"),
    "你为什么|你怎么|你忘了|なんで.*の|なぜ.*した|忘れて",
)
REPETITION = any_of(
    words("(?:told|telling|asked) you|i (?:already |just )?said|how many times|(?:once|yet) again"),
    r"^again\b|\byou\b(?<!can you)(?<!could you) \w+ed\b.*\bagain\b|\bwe (?:agreed|decided)\b",
    words("schon wieder|habe? .*gesagt|te (?:lo )?(?:dije|he dicho)|já (?:te )?(?:disse|falei)|déjà dit"),
    words(r"(?:уже|же) (?:говорил|просил)\w*|сколько раз"),
    "说过|你又|言った|何度も",
)
# German, Spanish and Portuguese, French, Russian, Chinese, Japanese
IN_ANOTHER_LANGUAGE = any_of(
    words(r"bitte (?:nicht|keine?n?)|vermeide\w*|verboten|(?:darfst|dürfen|sollst) .*(?:nicht|keine?n?)"),
    r"^(?:keine?n?|nicht) .*en\b|^(?:verwende|benutze?|nutze?|mache?|schreibe?|ändere) .*\b(?:nicht|kein)",
    words(r"immer(?! noch)|nie|niemals|(?:jedes|nächste[ns]) mal|grundsätzlich|generell|bevorzug\w+|lieber"),
    words("wir (?:verwenden|benutzen|nutzen|schreiben)|bei uns|konvention|in diesem (?:projekt|repo)"),
    words("hör auf|(?:verwende|benutze?|nutze?) .*statt"),
    rf"{CLAUSE}(?:por favor,? )?(?:no \w+(?:es|as)|não (?!é|está|sei|funciona|tem|há)\w+[ea]) ",
    words(r"evit[ae]\w*|proh?ibido|(?:deja|pare) de|si?empre|nunca|jamás|(?:cada|toda|próxima) vez"),
    words("prefie?ro|preferimos|no me gusta|não gosto|us[ae] .*e[nm] (?:vez|lugar) de"),
    words(r"usamos|convención|convenção|(?:en este|neste) (?:proyecto|projeto|repo\w*)"),
    rf"{CLAUSE}(?:ne |n')(?!marche|fonctionne)\w+ (?:pas|plus)\b|^(?:pas|plus) de |\bdans ce (?:projet|repo)",
    words(r"évite[rz]?|interdit|arrête[sz]? de|ne faut pas|jamais|toujours|(?:chaque|prochaine) fois"),
    words(r"préf[èé]r\w+|utilise[sz]? .*(?:au lieu de|plutôt que|pas)|on (?:n')?utilise|nous utilisons"),
    r"\bне (?:надо|нужно|стоит|\w+(?:й|йте|ите|ши|ди|ви|авь))\b|\b(?:нельзя|хватит|перестань|избегай)",
    words(r"всегда|никогда|(?:каждый|в следующий) раз|предпочита\w+|используй .*(?:вместо|а не)"),
    words("мы (?:не )?(?:используем|пишем)|у нас принято|в этом проекте"),
    "不要|不用|别再|别用|不许|不准|禁止|避免|以后|今后|下次|总是|永远|始终|每次|一律|统一|必须",
    "我喜欢|不喜欢|优先|而不是|我们(?:不|只|都)?(?:使)?用|这个项目|约定|规范",
    "ないで|しないこと|やめて|避けて|今後|これから|次から|常に|必ず|絶対|毎回|二度と|いつも",
    "ではなく|じゃなく|好み|このプロジェクト|規約|ルール|ことにして",
)
OBLIGATION_IN_ANOTHER_LANGUAGE = any_of(
    words("sollten|müssen|deberíamos|debemos|hay que|devemos|deveríamos|il faut|devrait|надо|нужно|должны"),
    "应该|需要|べき|ほうがいい",
)

OBLIGATION = any_of(words("should(?:n'?t)?|must|ought|ha(?:s|ve) to|needs?|can't|make sure|ensure"))
WISH = any_of(words("(?:i|we)(?:'d| would)? (?:want|like|expect)|would be (?:nice|good)|please|pls"))
NEGATION = any_of(r"n't\b", words("not|no|never|without|cannot"))
RESTRICTION = any_of(words(rf"(?:should|must|(?:we|you) (?:do|ca|can)){_NOT}(?! it| that| this)"))
CONTRAST = any_of(r", not\b", words("(?:and|but) not|instead|rather than|only"))
REASON = any_of(words("because|since|otherwise|so that|the reason"), r", (?:so|it|they|that's|we)\b")
EVALUATION = any_of(words(r"better|cleaner|simpler|easier|hard(?:er| to)|safe|bad|fine|ideal|too \w+|breaks"))
PRACTICE = any_of(
    words("use[sd]?|using|keep(?! going)|stays?|leave|follow|treat|belongs?|lives?|owns?|means|reserved"),
    words("(?:go|goes) (?:in|into|under|through|with)|comes? from|(?:before|after|when) you"),
)
HABIT = any_of(rf"(?:{CLAUSE}|{_NOT_ASKED}\bwe )(?:only )?(?:use|keep(?! going))\b")
QUANTIFIER = any_of(words("(?:every|any)(?:thing)?|each|nothing|all|by default|the rest|(?:kind|sort) of"))
OUR_WAYS = any_of(
    rf"{_NOT_ASKED}\bwe(?:'re| are)? (?!can|[cw]ould|should|will|might|need|just|did|had|were|\w+ed\b)",
    words("this (?:repo|repository|project|code ?base)|our|(?:for|with) us|team|customers|users|people"),
)
ABOUT_THE_AGENT = any_of(rf"{_NOT_ASKED}\byou(?:'re|'ve)? (?!can\b|think|know|see|mean|want|get)")
# "Handlers are ...", "the old folder is ...", "it's a ...", "... is stored as"
GENERAL_FACT = any_of(
    rf"{CLAUSE}(?:[\w-]+ ){{0,2}}(?!this|does)[\w-]{{2,}}s "
    r"(?:are|go|have|need|must|should|can|come|get|live|belong|make|do|will)(?:n't)?\b",
    rf"{CLAUSE}(?:the|our|all|every|each|any|new) (?:\w+ ){{1,3}}(?:is|has|gets|goes|needs|must)(?:n't)?\b",
    words("(?:it's|that's|this is) (?:an?|what|how)", r"(?:is|are) (?:\w+ )?\w{3,}ed (?:by|as|in|from|for)"),
)
WAY_OF_WORKING = any_of(
    words(r"commit(?:s|ting)|push(?:es|ing)|rebasing|amend|squash|prs|branches|ci|tdd|tests|testing|mock\w*"),
    words("linter|formatt(?:er|ing)|workflow|docs|documentation|comments|changelog|style|names|naming"),
    words("terms?|terminology|patterns?|types|interfaces|constants|logs|logging|errors|exceptions?|secrets"),
    words(r"dependenc\w+|librar\w+|packages?|imports|helpers?|apis?|layer|migrations?"),
    r"\b(?:kommentar|dokument|prueba|comentario|testes|comentário|commentaire|коммит|тест|комментари)",
    "提交|测试|注释|文档|コミット|テスト|コメント",
)

TASK = any_of(rf"{CLAUSE}(?:can (?:you|we) |let's )?(?:add|check|fix|review|look|update|create|show)\b")
REPORT = any_of(words("(?<!why )(?<!you )(?:was|were|did|had|got)|seems?|looks|(?<!to )see(?:ing)?"))
SPECULATION = any_of(words("(?<!even )if(?! possible| you)|then|might|i guess"))
QUESTION = any_of(r"\?")

_ENOUGH = 5  # about one ordinary prompt in eight gets here: see bench/corrections.py
_WEIGHTS = {
    9: (OUTLASTING, REQUEST_TO_REMEMBER, REPETITION, IN_ANOTHER_LANGUAGE),
    6: (PROHIBITION, PREFERENCE, REPROACH, CONVENTION),
    5: (GENERALISATION,),
    4: (GENERAL_FACT, OBLIGATION_IN_ANOTHER_LANGUAGE),
    3: (HABIT,),
    2: (PRACTICE, OUR_WAYS, ABOUT_THE_AGENT, CONTRAST, WISH, RESTRICTION, EVALUATION, QUANTIFIER, REASON),
    1: (OBLIGATION, NEGATION, WAY_OF_WORKING),
    -1: (QUESTION, TASK),
    -3: (REPORT, SPECULATION),
}


def may_correct(sentence: str) -> bool:
    found = (weight for weight, signs in _WEIGHTS.items() for sign in signs if sign.search(sentence))
    return sum(found) >= _ENOUGH
