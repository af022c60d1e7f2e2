"""The single words by which people would say a label."""

import re
from collections import defaultdict
from functools import cache

from pzsl.data.nodes import SYNSET
from pzsl.data.phrases import Phrase
from pzsl.data.synsets import loaded_wordnet, predicate_synset, predicate_word, synset_of_sense


def label_name(label: str | Phrase) -> str:
    if isinstance(label, Phrase):
        return label.text.partition(":")[0]
    return (match[1] if (match := SYNSET.fullmatch(label)) else label).replace("_", " ")


def predicate_forms(label: str | Phrase) -> list[str]:
    """A synset's lemmas or a phrase's main word, with all of a verb's forms."""
    name = label_name(label)
    words, is_verb = [predicate_word(name) or name], ".v." in (predicate_synset(name) or "")
    if isinstance(label, str) and (match := SYNSET.fullmatch(label)):
        synset = synset_of_sense(match[1], match[2], int(match[3]))
        lemmas = loaded_wordnet().synset(synset).lemma_names() if synset else [match[1]]
        words, is_verb = [each.lower().partition("_")[0] for each in lemmas], match[2] == "v"
    return sorted({form for word in words for form in (_inflected(word) if is_verb else [word])})


def _inflected(verb: str) -> set[str]:
    """Forms that do not exist do no harm, since no language model knows them."""
    stem, irregular = verb.removesuffix("e") if len(verb) > 2 else verb, _irregular()[verb]
    third = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"([sxzo]|[cs]h)$", r"\1e", verb)) + "s"
    # "Staring" is no form of "star", which has "starring".
    endings = [end for end in ("ed", "ing") if not any(each.endswith(end) for each in irregular)]
    return {verb, third, *irregular, *(stem + end for end in endings)}


@cache
def _irregular() -> dict[str, list[str]]:
    forms = defaultdict(list)
    for form, verbs in loaded_wordnet()._exception_map["v"].items():
        for verb in verbs:
            forms[verb].append(form)
    return forms
