"""From the words of an annotation to a WordNet synset."""

import re
from functools import cache
from typing import Any

# WordNet has no prepositions, and the first sense of the adverb is seldom the spatial one
# ("above": at an earlier place). This table and the next are model-labelled.
_PREPOSITIONS = {
    word: synset
    for synset, words in {
        "above.r.02": "above",
        "across.r.01": "across",
        "adjacent.s.01": "adjacent alongside beside next side",
        "ahead.r.01": "front",
        "along.r.01": "along",
        "about.r.03": "around",
        "atop.r.01": "atop on onto top upon",
        "attach_to.v.01": "with",
        "behind.r.01": "back behind",
        "belong_to.v.01": "of",
        "below.r.01": "below beneath bottom",
        "between.r.02": "between",
        "by.r.01": "past",
        "central.a.02": "center centre middle",
        "down.r.01": "down",
        "away.r.01": "away from off",
        "through.r.05": "through",
        "up.r.01": "up",
        "in.r.01": "in into",
        "inside.r.02": "inside within",
        "left.r.01": "left",
        "located.s.01": "at",
        "near.r.01": "by close near",
        "outside.r.02": "out outside",
        "over.r.04": "over",
        "right.r.04": "right",
        "touch.v.05": "against",
        "underneath.r.02": "under underneath",
    }.items()
    for word in words.split()
}
# Common words whose commonest sense in text is not the one in photos.
_IN_PHOTOS = {
    ("bike", "n"): "bicycle.n.01",
    ("break", "v"): "break.v.05",
    ("dribble", "v"): "dribble.v.03",
    ("flush", "v"): "flush.v.05",
    ("glasses", "n"): "spectacles.n.01",
    ("groom", "v"): "dress.v.15",
    ("hold", "v"): "hold.v.02",
    ("hydrant", "n"): "fireplug.n.01",
    ("launch", "v"): "launch.v.02",
    ("lick", "v"): "lick.v.02",
    ("monitor", "n"): "monitor.n.04",
    ("move", "v"): "move.v.02",
    ("paint", "v"): "paint.v.02",
    ("pants", "n"): "trouser.n.01",
    ("plant", "n"): "plant.n.02",
    ("plate", "n"): "plate.n.04",
    ("shorts", "n"): "short_pants.n.01",
    ("table", "n"): "table.n.02",
}
_VISIBLE = {
    f"noun.{topic}"
    for topic in ("Tops", "animal", "artifact", "body", "food", "object", "person", "plant")
}
FILLERS = {"a", "an", "the", "is", "are", "was", "were", "be", "been", "being"}
_LINKS = {"on", "in", "at", "of", "with", "to", "for", "from", "by", "and"}


def predicate_synset(phrase: str) -> str | None:
    return _predicate_sense(phrase)[1]


def predicate_word(phrase: str) -> str | None:
    """The word that says most, in its base form if it is a verb."""
    word, synset = _predicate_sense(phrase)
    word = base_verb(word) if word and synset and ".v." in synset else word
    if word in _LINKS or word == "have":  # These say least in "text on" and "has brown".
        others = (each for each in _words(phrase) if each not in _LINKS)
        return next((each for each in others if base_verb(each) != "have"), word)
    return word


@cache
def base_verb(word: str) -> str:
    """The commonest verb that the word is a form of, or else the word."""
    wordnet = loaded_wordnet()
    forms = [] if word in _PREPOSITIONS else wordnet._morphy(word, "v")
    return max(forms, key=lambda form: wordnet.lemmas(form, "v")[0].count(), default=word)


def _predicate_sense(phrase: str) -> tuple[str | None, str | None]:
    """The phrase's first verb; else its most telling preposition; else an adjective or adverb."""
    words = _words(phrase)
    content = [word for word in words if word not in _PREPOSITIONS and word not in _LINKS]
    prepositions = [word for word in words if word in _PREPOSITIONS]
    # In "on the edge of", "edge" follows a preposition and so is no verb.
    opening = words[: words.index(prepositions[0])] if prepositions else words
    for word, following in zip(opening, [*words[1:], ""], strict=False):
        # Before "of", only a participle is a verb: "made of", but not "part of" or "full of".
        is_verb = following != "of" or word not in loaded_wordnet()._morphy(word, "v")
        for pos in ("v" if is_verb else "an") if word in content else "":
            if synset := _first_sense(word, pos):
                return word, synset
    if prepositions:
        telling = min(prepositions, key=lambda word: word in _LINKS)
        return telling, _PREPOSITIONS[telling]
    senses = ((word, _first_sense(word, pos)) for pos in "ar" for word in content)
    return next((each for each in senses if each[1]), (None, None))


def entity_synset(name: str) -> str | None:
    """The head noun with as many of the words before it as WordNet knows: "red traffic light"."""
    words = _words(name)
    end = next((i for i, word in enumerate(words) if i and word in _LINKS), len(words))
    compounds = ("_".join(words[i:stop]) for stop in range(end, 0, -1) for i in range(stop))
    return next(filter(None, (_first_sense(compound, "n") for compound in compounds)), None)


def synset_of_sense(word: str, pos: str, sense: int) -> str | None:
    """`sense` counts from 1."""
    lemmas = loaded_wordnet().lemmas(word, pos)
    return lemmas[sense - 1].synset().name() if 0 < sense <= len(lemmas) else None


def loaded_wordnet() -> Any:
    # NLTK takes over a second to import, which training and prediction should not wait for.
    from graphstore.sources.wordnet_reader import read_wordnet

    return read_wordnet()


def _words(phrase: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]+", phrase)[:16] if word not in FILLERS]


@cache
def _first_sense(word: str, pos: str) -> str | None:
    """The commonest sense of the word's commonest base form: "men" is man, not a work force."""
    wordnet = loaded_wordnet()
    forms = []
    for form in wordnet._morphy(word, pos):
        if (form, pos) in _IN_PHOTOS:
            return _IN_PHOTOS[form, pos]
        senses = [s for s in wordnet.lemmas(form, pos) if not s.synset().instance_hypernyms()]
        # WordNet orders senses by a tagged corpus. Where that never had the word, the order says
        # nothing, and a thing that can be seen is the better guess: a van is no avant-garde.
        if senses and not senses[0].count():
            senses.sort(key=lambda sense: sense.synset().lexname() not in _VISIBLE)
        forms += senses[:1]
    return max(forms, key=lambda lemma: lemma.count()).synset().name() if forms else None
