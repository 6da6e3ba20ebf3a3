"""English word classes. Grammar tells many orders without them: a bare word before "the" is a verb."""


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# None of these opens an order.
FUNCTION_WORDS = _word_set("""
    a about above across after against all also although an and another any are as at because before below
    between both but by can could currently did does during each either etc even every for from had has have
    he here how i if in inside into is it its just like many may might more most much my neither no none nor
    not note now of often on once one only onto or other our outside over per plus same see she since so
    some such than that the their them there these they this those though three through to today two under
    unless until via vs was we were what when whenever where whether which while who why will with within
    without would yet you your
""")

# What follows a verb, and seldom a noun.
OBJECT_OPENINGS = _word_set("""
    a all an any both each every how it its the their them these this those what whether your
""")

# After a word that may be a verb, these show that it is. A backtick stands for code.
PARTICLES = _word_set("""
    ` after as at before by for from in into on only out through to up via with
""")

# These show that the words before them are a subject.
AUXILIARIES = _word_set("""
    are aren't can does doesn't has have is isn't may was were will
""")

# A clause that opens with one of these is nearly always an order.
VERBS = _word_set("""
    accept acknowledge act activate add adhere adjust adopt aim align allow annotate answer append apply ask
    assert assess assign assume attach avoid await be begin beware bind break bring browse bump call capture
    catch centralize check choose cite clean close collect colocate combine communicate compare compose
    configure confirm conform connect consider consolidate construct consult continue convert copy cover
    create decide declare define delegate delete demonstrate deploy deprecate derive describe determine
    develop differ disable discard disclose discuss divide do drop edit eliminate embed embrace emit
    emphasize employ enable encapsulate encourage encrypt enforce ensure escape establish evaluate examine
    exclude execute expect explain explore expose extend extract fail favor favour feed fill find finish fix
    focus follow gather generate get give go handle hide hold honor honour ignore implement improve include
    indent inherit inject insert inspect install instantiate integrate introduce investigate invoke isolate
    iterate join keep lead lean learn leave let leverage locate look maintain make manage mark mention
    migrate mimic mirror modify move mutate obey obtain offer omit open override pass paste perform pick pin
    place populate practice prefer prefix prepare prepend present preserve prevent proceed promote propagate
    propose protect prove provide publish pull push put quote raise reach read rebase recommend recover
    reduce refactor refer reflect refuse register reject rely remain remember remove rename repeat replace
    reproduce require reserve resolve respect respond restore restrict retain retry return reuse revert
    rewrite run satisfy save say seed seek send separate set show skip sort spell split squash start stay
    stick stop store strip strive submit suggest supply suppress surround swallow switch take tell think
    throw translate treat trim trust try tune turn understand undo update upgrade use validate wait warn
    watch wire work wrap write
""")

# "Test helpers" is no order, and "Test with care" is one.
NOUNS_OR_VERBS = _word_set("""
    access address balance base batch benchmark branch build bundle cache cast chain change clear clone code
    comment commit compile complete control coordinate correct cut debug decode default design dispatch
    display document download draft encode end exercise export fall fetch file filter flag fork format gate
    group guard hash highlight import index label limit link lint list load lock log loop map match measure
    merge mind mock model monitor mount name nest order output package pair parse patch plan point post
    print process profile prompt query reason record reference release render reply report request reset
    review route scan schedule scope search secure serve share ship sign signal stage state step stream
    structure stub style support surface sync tag target test tidy time title touch trace track transform
    triage trigger type upload version view
""")
