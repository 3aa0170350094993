import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadia_jax.checks import casing, language, literals, numbers, protect, surface
from nadia_jax.data import packaged_corpus
from nadia_jax.text.protected import Sentence


def read(text):
    return protect.protected(Sentence.of(text))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("We are 👩‍👩‍👧 and 👍🏽 now", ["👩‍👩‍👧", "👍🏽"]),
        ('He wrote "see you at 5," and left.', ["see you at 5"]),
        ("The dogs' bowls aren't the cats' bowls.", []),
        ("Press 'Don't save' to quit.", ["Don't save"]),
        ("Run `make all` and tell @ines.", ["`make all`", "@ines"]),
        ("The café says नमस्ते → hello", ["नमस्ते", "→"]),
        ('Click "Save" to save "my file".', ["my file"]),
        ('Click "Save" or "Save as".', ["Save", "Save as"]),
    ],
)
def test_what_is_protected(text, kept):
    assert [part.text for part in read(text).kept] == kept


@pytest.mark.parametrize(
    ("source", "output", "styled"),
    [
        ("CANCEL {plan} FOR ME", "Please end {plan} for me.", "PLEASE END {plan} FOR ME"),
        ("i cant find order A12", "I can't locate order A12.", "i can't locate order A12"),
        ("wheres my parcel?", "Where is my package?", "where is my package?"),
        ("5 dogs barked.", "There were 5 dogs barking.", "There were 5 dogs barking."),
        ("She said “no way” twice.", 'Twice she said "no way".', "Twice she said “no way”."),
        ("Made in the U.S.A", "It comes from the U.S.", "It comes from the U.S."),
    ],
)
def test_an_output_takes_its_sources_style(source, output, styled):
    assert casing.like_source(read(source).carried_into(output), read(source)).text == styled


def test_a_model_reads_capitals_as_an_ordinary_sentence():
    assert casing.for_model(read("CAN I SEND A12 BACK?")).text == "Can I send A12 back?"
    assert casing.for_model(read("NASA")).text == "NASA"


@pytest.mark.parametrize(
    ("source", "output", "reason"),
    [
        ("It took ten years.", "A decade was needed.", None),
        ("I have two cats.", "Three cats are mine.", literals.CHANGED_NUMBER),
        ("I have three cats.", "Cats live with me.", literals.CHANGED_NUMBER),
        ("It is not possible.", "That's impossible.", None),
        ("I like it.", "I do not like it.", literals.ONLY_ADDED),
        ("I really like it.", "I don't like it.", literals.CHANGED_NEGATION),
        ("It may rain in May.", "May might be rainy.", None),
        ("It opens in March.", "April is when it opens.", surface.CHANGED_DATE),
        ("Call me tomorrow.", "Give me a call.", surface.CHANGED_DATE),
        ("Bring a coat (a warm one).", "Take a coat (a warm one.", surface.GARBLED),
        ("Is it too early for wine?", "Is wine too early for wine?", surface.REPEATED),
        ("Roll the die.", "Try rolling the die and roll.", surface.REPEATED),
        ("What is on my list?", "What's on the list, what's it hold?", surface.REPEATED),
        ("Teach me a word in Swahili.", "Teach me a Swahili word for me.", surface.REPEATED),
        ("Send me the report.", "Send the report to me.", None),
        (
            "The guards turned back more than forty people, and many of them had been walking for "
            "over a week.",
            "More than forty people were turned back by the guards, and many had walked for more "
            "than a week.",
            None,
        ),
        ("“The plan is clear.", '"It is a clear plan.', None),
        ("The plan is clear.", "“It is a clear plan.", surface.GARBLED),
        ("I lack an answer.", "I need a answer.", surface.GARBLED),
        ("Get one euro or plan B.", "Get a euro or plan a and B.", None),
        ("Dogs chase dogs.", "Dogs run after dogs.", None),
        ("I know you said so.", "That you said that, I know.", None),
        ("Shut the door.", "Close the.", surface.GARBLED),
        ("We sold twenty-one.", "Twenty were sold.", literals.CHANGED_NUMBER),
        ("Add two hundred and six.", "Put in six hundred and two.", literals.CHANGED_NUMBER),
        ("It took two centuries.", "Two hundred years were needed.", None),
        ("Add fifteen hundred.", "Put in one thousand five hundred.", None),
        ('Click "Save" to save it.', 'To store it, click "Save".', None),
        ('Click "Save" to save it.', 'To save it, click "Store".', "lost a quotation"),
        ('Click "Save" to save it.', 'To store it, click "save".', "lost a quotation"),
        ('Click "Save" to save it.', "To save it, click Save.", "lost a quotation"),
    ],
)
def test_rules_on_the_text(source, output, reason):
    assert surface.screen(read(source), read(source).carried_into(output)) == reason


@pytest.mark.parametrize(
    ("one", "other", "changed"),
    [
        ("The fee is not refundable.", "It is a non-refundable fee.", False),
        ("The fee is not refundable.", "It is a non refundable fee.", False),
        ("The fee is non-refundable.", "It is a nonrefundable fee.", False),
        ("The fee is non-refundable.", "It is a refundable fee.", True),
        ("The door is locked.", "It is an unlocked door.", True),
        ("Ask whether or not it is open.", "Find out if it is open.", False),
        ("Ask whether or not it is open.", "Ask if it is open or not.", False),
        ("Say whether or not it is open.", "Say whether it is open.", False),
        ("I did not send the file with details.", "I did send the file with information.", True),
        ("Do not call them today, Al.", "Call them today at the bank, Al.", True),
        ("Wait no more than 5 days.", "Wait for more than 5 days.", True),
        ("Wait no more than 5 days.", "Wait 5 days at most.", False),
        ("Do not pay for it.", "Pay for it immediately.", True),
        ("Do not open it until noon.", "Open it until noon.", True),
        ("It is not only cheap, it is not new.", "It is not only cheap, it is new.", True),
        ("You may not smoke here.", "You are banned from having a smoke here.", False),
        ("Nothing here is labelled.", "All here is labelled.", True),
        ("Nothing in the shop is labelled.", "All in the shop is unlabelled.", False),
    ],
)
def test_negation_either_way(one, other, changed):
    for pair in ((one, other), (other, one)):
        assert surface.fault(*map(read, pair)) == (literals.CHANGED_NEGATION if changed else None)


@pytest.mark.parametrize(
    ("source", "output", "reason"),
    [
        ("Ask whether or not it is open.", "Find out if it is open.", None),
        ("The fee is not refundable.", "It is a non-refundable fee.", None),
        ("The fee is not refundable.", "It is a refundable fee.", literals.CHANGED_NEGATION),
    ],
)
def test_negation_with_the_checks_off(source, output, reason):
    assert literals.fault(read(source), read(output)) == reason


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("3", "three", True),
        ("1,000", "1000", True),
        ("1,200,000", "1.2 million", True),
        ("2105", "two thousand one hundred and five", True),
        ("24", "two dozen", True),
        ("21st", "twenty-first", True),
        ("$1,000", "a thousand dollars", True),
        ("5%", "five per cent", True),
        ("200 and 300", "two hundred and three hundred", True),
        ("3", "third", False),
        ("3", "thirty", False),
        ("20", "twenty-one", False),
        ("$5", "five euros", False),
        ("-3", "three", False),
        (".5", "five", False),
        ("007", "seven", False),
        ("3.10", "3.1", False),
        ("1.000", "1,000", False),
        ("9:30", "nine", False),
        ('"3"', '"three"', False),
        ("`sleep 3`", "`sleep three`", False),
    ],
)
def test_a_number_is_respelt_only_as_one_of_its_value(one, other, same):
    for ours, theirs in ((one, other), (other, one)):
        respelt = numbers.spelt_like(read(f"Use {theirs} now."), read(f"Take {ours}."))
        assert respelt == f"Use {ours if same else theirs} now."


@given(st.text(st.sampled_from("aAiI n't\"“”`?.5👍出\u200d{}"), min_size=1).map("no ".__add__))
def test_any_sentence_keeps_its_own_parts_and_breaks_no_rule(text):
    source = read(text)
    assert all(text[part.start : part.end] == part.text for part in source.kept)
    assert surface.fault(source, source) is None
    styled = casing.like_source(source, source)
    assert [part.text for part in styled.kept] == [part.text for part in source.kept]


def test_the_rules_on_text_pass_nearly_all_sound_rewrites():
    entries = [entry for entry in packaged_corpus.entries() if entry.split == "validation"]
    pairs = [(read(entry.source), text) for entry in entries for text in entry.rewrites]
    carried = [(source, source.carried_into(text)) for source, text in pairs]
    failed = sum(not output or bool(surface.fault(source, output)) for source, output in carried)
    assert failed < 0.02 * len(pairs)


@pytest.mark.parametrize(
    "text",
    [
        "Der Zug kommt heute zu spät.",
        "Je voudrais annuler ma commande.",
        "¿Dónde está mi pedido?",
        "Где мой заказ?",
        "Где мой iPhone сейчас?",
        "我的订单在哪里",
        "Ich habe das Play Store Update nicht bekommen.",
        "Jeg har ikke tid for deg i dag.",
        "Ion are o casa foarte mare la munte.",
        "Je voudrais écouter the Beatles ce soir dans la voiture.",
        "Guten Morgen. Vielen Dank. Bis bald.",
    ],
)
def test_other_languages_are_refused(text):
    assert not language.is_english(Sentence.of(text))


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "lol ok np",
        "see ya later",
        "Order pizza quattro formaggi.",
        "What does 出口 mean?",
        "Play Bésame Mucho de Consuelo Velázquez",
    ],
)
def test_short_and_chatty_english_is_not(text):
    assert language.is_english(Sentence.of(text))


def test_no_request_of_clinc150s_validation_set_is_refused(real_data):
    requests = json.loads((real_data / "intents/clinc150.json").read_text())["val"]
    assert [text for text, _ in requests if not language.is_english(Sentence.of(text))] == []
